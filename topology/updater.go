package topology

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	nrt "github.com/k8stopologyawareschedwg/noderesourcetopology-api/pkg/apis/topology/v1alpha2"
	"golang.org/x/time/rate"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/daemon"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/notice"
	"github.com/holdfast-k8s/holdfast/topology/internal/publish"
)

const (
	maxBackoff = 15 * time.Second
	// Undoing someone else's change is paced, for when that is another exporter doing the same.
	undoEvery = 2 * time.Second
	undoBurst = 10
)

// updater scans and publishes, in turn.
type updater struct {
	scanner *scanner
	// publisher is nil if the config says not to publish.
	publisher *publish.Publisher

	lastGood              *nrt.NodeResourceTopology
	scanFault, writeFault fault
	tried                 atomic.Bool
}

// run makes a round now, on each change that it can notice, and after each interval unless that is zero.
func (u *updater) run(ctx context.Context, interval time.Duration) {
	stateChanged := daemon.NewSignal()
	for _, folder := range u.scanner.kubelet.folders {
		if _, err := notice.WatchFolder(ctx, folder, stateChanged.Raise); err != nil {
			klog.ErrorS(err, "Changes in the kubelet's state will show at the next periodic scan")
		}
	}
	var disturbed daemon.Signal
	if u.publisher != nil {
		u.publisher.Watch(ctx)
		disturbed = u.publisher.Disturbed
	}
	tick, backoff, undos := time.Tick(interval), kube.Backoff(maxBackoff), rate.NewLimiter(rate.Every(undoEvery), undoBurst)
	for u.round(ctx); ctx.Err() == nil; u.round(ctx) {
		var retry <-chan time.Time
		if u.ready() != nil {
			retry = time.After(backoff.Step())
		} else {
			backoff = kube.Backoff(maxBackoff)
		}
		select {
		case <-ctx.Done():
		case <-tick:
		case <-retry:
		case <-stateChanged:
		case <-disturbed:
			_ = undos.Wait(ctx)
		}
	}
}

func (u *updater) round(ctx context.Context) {
	object, err := u.scanner.scan(ctx)
	if ctx.Err() != nil {
		return
	}
	defer u.tried.Store(true)
	if u.scanFault.set(err); err == nil {
		u.lastGood = object
	}
	if u.publisher == nil || u.lastGood == nil {
		return
	}
	if err := u.publisher.Publish(ctx, u.lastGood); ctx.Err() == nil {
		u.writeFault.set(err)
	}
}

func (u *updater) ready() error {
	if !u.tried.Load() {
		return errors.New("the first scan is not over")
	}
	return errors.Join(u.scanFault.err(), u.writeFault.err())
}
