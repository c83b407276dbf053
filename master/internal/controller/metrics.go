package controller

import (
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

// metrics are those that NFD has, under its names, and Holdfast's own. None has a label per node.
type metrics struct {
	requests, updates, failures prometheus.Counter
	rejected                    map[ledger.Kind]prometheus.Counter
	removals                    *prometheus.CounterVec
	repairs, eventsDropped      prometheus.Counter
	latency                     prometheus.Histogram
	ruleErrors, groupUpdates    prometheus.Counter
	ruleDuration                *prometheus.HistogramVec
}

func newMetrics(registry prometheus.Registerer, c *Controller) *metrics {
	with := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	m := &metrics{
		requests: counter("nfd_master_node_update_requests_total", "Times that a node was planned."),
		updates:  counter("nfd_master_node_updates_total", "Times that a node was changed."),
		failures: counter("nfd_master_node_update_failures_total", "Attempts to change a node that failed, other than by a conflict."),
		rejected: map[ledger.Kind]prometheus.Counter{
			ledger.Label:      counter("nfd_master_node_labels_rejected_total", "Labels left out as invalid or denied."),
			ledger.Annotation: counter("holdfast_master_node_annotations_rejected_total", "Annotations left out as invalid or denied."),
			ledger.Resource:   counter("nfd_master_node_extendedresources_rejected_total", "Extended resources left out as invalid or denied."),
			ledger.Taint:      counter("nfd_master_node_taints_rejected_total", "Taints left out as invalid or denied."),
		},
		removals: with.NewCounterVec(prometheus.CounterOpts{
			Name: "holdfast_master_removals_total", Help: "Keys removed from nodes.",
		}, []string{"reason"}),
		repairs:       counter("holdfast_master_repairs_total", "Keys restored after someone else changed or removed them."),
		eventsDropped: counter("holdfast_master_events_dropped_total", "Events on Nodes that were left out to keep to the rate limit."),
		ruleErrors:    counter("nfd_master_nodefeaturerule_processing_errors_total", "Invalid rules seen, and times that a rule failed on a node."),
		groupUpdates:  counter("nfd_master_node_feature_group_update_requests_total", "Attempts to write a group's status."),
		ruleDuration: with.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "nfd_master_nodefeaturerule_processing_duration_seconds",
			Help:    "Time to evaluate a NodeFeatureRule on one node.",
			Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01},
		}, []string{"name"}),
		latency: with.NewHistogram(prometheus.HistogramOpts{
			Name:    "holdfast_master_report_to_label_seconds",
			Help:    "Time from seeing a report change until the node was written.",
			Buckets: []float64{.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60},
		}),
	}
	for _, cause := range plan.Removals {
		m.removals.WithLabelValues(string(cause))
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "holdfast_master_leader", Help: "1 on the master that writes."},
		func() float64 { return oneIf(c.term.Load() != nil) })
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "holdfast_master_ready", Help: "1 while /readyz passes."},
		func() float64 { return oneIf(c.Ready() == nil) })
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "holdfast_master_invalid_rules", Help: "Rules and groups that are invalid."},
		c.caches.invalidRules)
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "holdfast_master_shared_reports", Help: "Reports whose kernel config is in a FeatureSet."},
		c.caches.referringReports)
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "holdfast_master_queued_nodes", Help: "Nodes that wait to be planned."},
		func() float64 { return float64(c.queue.Len()) })
	registry.MustRegister(stateCollector{c.states})
	return m
}

func (m *metrics) measureRules(name string) (done func()) {
	timer := prometheus.NewTimer(m.ruleDuration.WithLabelValues(name))
	return func() { timer.ObserveDuration() }
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

var (
	heldNodesDesc    = prometheus.NewDesc("holdfast_master_held_nodes", "Nodes with held keys.", []string{"reason"}, nil)
	heldKeysDesc     = prometheus.NewDesc("holdfast_master_held_keys", "Held keys on all nodes.", []string{"reason"}, nil)
	oldestHoldDesc   = prometheus.NewDesc("holdfast_master_oldest_hold_seconds", "Age of the oldest hold.", []string{"reason"}, nil)
	failingNodesDesc = prometheus.NewDesc("holdfast_master_failing_nodes", "Nodes whose last write failed.", nil, nil)
)

// stateCollector sums up the nodes at each scrape.
type stateCollector struct{ states *nodeStates }

func (s stateCollector) Describe(to chan<- *prometheus.Desc) { prometheus.DescribeByCollect(s, to) }

func (s stateCollector) Collect(to chan<- prometheus.Metric) {
	nodes, keys, oldest := map[ledger.Reason]int{}, map[ledger.Reason]int{}, map[ledger.Reason]time.Duration{}
	failing := 0.0
	s.states.each(func(state *nodeState) {
		failing += oneIf(state.failure != nil)
		for i, hold := range state.holds {
			if !slices.ContainsFunc(state.holds[:i], func(earlier heldKeys) bool { return earlier.reason == hold.reason }) {
				nodes[hold.reason]++
			}
			keys[hold.reason] += hold.count
			oldest[hold.reason] = max(oldest[hold.reason], s.states.clock.Since(hold.since))
		}
	})
	to <- prometheus.MustNewConstMetric(failingNodesDesc, prometheus.GaugeValue, failing)
	for _, reason := range plan.Reasons {
		to <- prometheus.MustNewConstMetric(heldNodesDesc, prometheus.GaugeValue, float64(nodes[reason]), string(reason))
		to <- prometheus.MustNewConstMetric(heldKeysDesc, prometheus.GaugeValue, float64(keys[reason]), string(reason))
		to <- prometheus.MustNewConstMetric(oldestHoldDesc, prometheus.GaugeValue, oldest[reason].Seconds(), string(reason))
	}
}
