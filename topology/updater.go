package topology

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/daemon"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/notice"
	"github.com/holdfast-k8s/holdfast/topology/internal/publish"
)

// updater scans and publishes, in turn.
type updater struct {
	scanner *scanner
	// publisher is nil if the config says not to publish.
	publisher *publish.Publisher

	scanFault, writeFault fault
	tried                 atomic.Bool
}

// run makes a round now, on each change that it can notice, and after each interval unless that is zero.
func (u *updater) run(ctx context.Context, interval time.Duration) {
	changed := daemon.NewSignal()
	u.watchKubelet(ctx, changed.Raise)
	var stored daemon.Signal
	if u.publisher != nil {
		stored = u.publisher.Watch(ctx)
	}
	tick, retries, undos := time.Tick(interval), newRetries(), kube.UndoLimiter()
	for u.round(ctx); ctx.Err() == nil; u.round(ctx) {
		next := retries.after(u.ready())
		for waiting := true; waiting; {
			waiting = false
			select {
			case <-ctx.Done():
			case <-tick:
			case <-next:
			case <-changed:
			case <-stored:
				// The watch also shows the updater's own writes.
				if waiting = true; next == nil && u.publisher.Undone() {
					next = time.After(undos.Reserve().Delay())
				}
			}
		}
	}
}

func (u *updater) watchKubelet(ctx context.Context, changed func()) {
	go u.scanner.policy.refresh(ctx, changed)
	for i, folder := range u.scanner.kubelet.folders {
		_, err := notice.WatchFolder(ctx, folder, changed)
		if err == nil && i == 0 {
			_, err = os.Stat(folder)
		}
		if err != nil {
			klog.ErrorS(err, "Changes in the kubelet's state may show only at the next periodic scan; see -kubelet-state-dir")
		}
	}
}

// round writes nothing after a failed scan. It does not even restore a deleted object, which might be wrong by now.
func (u *updater) round(ctx context.Context) {
	object, err := u.scanner.scan(ctx)
	if ctx.Err() != nil {
		return
	}
	defer u.tried.Store(true)
	if u.scanFault.set(err); err != nil || u.publisher == nil {
		return
	}
	if err := u.publisher.Publish(ctx, object); ctx.Err() == nil {
		u.writeFault.set(err)
	}
}

func (u *updater) ready() error {
	if !u.tried.Load() {
		return errors.New("the first scan is not over")
	}
	return errors.Join(u.scanFault.err(), u.writeFault.err())
}
