package worker

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/daemon"
	"github.com/holdfast-k8s/holdfast/internal/notice"
	"github.com/holdfast-k8s/holdfast/worker/internal/detect"
	"github.com/holdfast-k8s/holdfast/worker/internal/publish"
)

// passes runs the detector, and measures it.
type passes struct {
	detector *detect.Detector
	registry *prometheus.Registry
	duration prometheus.Observer
	faults   *prometheus.GaugeVec
	dropped  prometheus.Gauge
	passed   atomic.Bool
}

func newPasses(detector *detect.Detector, node string) *passes {
	registry := daemon.NewRegistry("nfd_worker_")
	return &passes{
		detector: detector, registry: registry,
		duration: promauto.With(registry).NewHistogram(prometheus.HistogramOpts{
			Name: "nfd_worker_feature_discovery_duration_seconds", Help: "Time that a pass over the host takes.",
			ConstLabels: prometheus.Labels{"node": node}, Buckets: []float64{.01, .025, .05, .1, .25, .5, 1},
		}),
		faults: promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{
			Name: "holdfast_worker_unreadable_inputs",
			Help: "1 for each feature or file that cannot be read: stale if its last good value is in use, else unknown.",
		}, []string{"input", "state"}),
		dropped: promauto.With(registry).NewGauge(prometheus.GaugeOpts{
			Name: "holdfast_worker_dropped_labels", Help: "Labels left out of the report because they are not valid.",
		}),
	}
}

// seed takes last good values from an earlier report, if there is one.
func (p *passes) seed(earlier *publish.Report) {
	if earlier != nil {
		p.detector.Seed(&earlier.Spec, earlier.Provenance)
	}
}

func (p *passes) whole(ctx context.Context) detect.Result {
	defer prometheus.NewTimer(p.duration).ObserveDuration()
	return p.detector.Pass(ctx)
}

// report turns a result into metrics and into what is published.
func (p *passes) report(result detect.Result) publish.Report {
	p.faults.Reset()
	for state, inputs := range map[string]map[string]string{"stale": result.Provenance.Stale, "unknown": result.Provenance.Unknown} {
		for input := range inputs {
			p.faults.WithLabelValues(input, state).Set(1)
		}
	}
	p.dropped.Set(float64(len(result.Dropped)))
	p.passed.Store(true)
	return publish.Report{Spec: result.Spec, Provenance: result.Provenance}
}

// repeat makes a pass now, on each change that it can notice, and after each interval unless that is zero.
func (p *passes) repeat(ctx context.Context, interval time.Duration, deliver func(publish.Report)) {
	devices, files := daemon.NewSignal(), daemon.NewSignal()
	if err := notice.WatchDevices(ctx, devices.Raise); err != nil {
		klog.InfoS("Devices that are plugged in or out will show at the next periodic pass", "cause", err)
	}
	watched := folderWatches{}
	watched.follow(ctx, p.detector.Folders(), files.Raise)
	p.detector.WaitForWriters(watched.writing)
	tick := time.Tick(interval)
	result := p.whole(ctx)
	// A pass that was cut short has not read what it calls unknown.
	for ctx.Err() == nil {
		deliver(p.report(result))
		// A new subdirectory may have changed between its reading and its watch.
		if watched.follow(ctx, p.detector.Folders(), files.Raise) {
			files.Raise()
		}
		var revisit <-chan time.Time
		if !result.Revisit.IsZero() {
			revisit = time.After(time.Until(result.Revisit))
		}
		select {
		case <-ctx.Done():
		case <-tick:
			result = p.whole(ctx)
		case <-devices:
			result = p.whole(ctx)
		case <-files:
			result = p.detector.PassFiles(ctx)
		case <-revisit:
			result = p.detector.PassFiles(ctx)
		}
	}
}

func (p *passes) ready() error {
	if !p.passed.Load() {
		return errors.New("the first pass is not over")
	}
	return nil
}
