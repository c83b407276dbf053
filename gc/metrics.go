package gc

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	deleted, failed *prometheus.CounterVec
}

func newMetrics(registry prometheus.Registerer) metrics {
	byKind := func(name, help string) *prometheus.CounterVec {
		counters := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"kind"})
		for _, k := range kinds {
			counters.WithLabelValues(k.name) // A series that starts at zero has a rate from its first increase.
		}
		counters.WithLabelValues(featureSetKind)
		return counters
	}
	return metrics{
		deleted: byKind("nfd_gc_objects_deleted_total", "Objects of departed nodes, and unused FeatureSets, that were deleted."),
		failed:  byKind("nfd_gc_object_delete_failures_total", "Attempts to delete an object that ended in an error."),
	}
}
