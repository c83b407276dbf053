package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

// killAfterWrite makes a change, and kills a daemon when its k-th write has landed, before it hears so.
// It returns false if the change takes fewer writes.
func (r *faultRig) killAfterWrite(proxy *cluster.Proxy, daemon *cluster.Daemon, k int64) (killed bool) {
	var writes atomic.Int64
	proxy.Inject(func(w http.ResponseWriter, request *http.Request, forward http.Handler) {
		if !writesNodeOrReport(request) || writes.Add(1) != k {
			forward.ServeHTTP(w, request)
			return
		}
		forward.ServeHTTP(httptest.NewRecorder(), request)
		daemon.Kill()
	})
	defer proxy.Inject(nil)
	r.change()
	r.Eventually("the write or the end of the change", func() error {
		if writes.Load() >= k {
			return nil
		}
		return r.upToDate()(r.Node("a"))
	})
	if killed = writes.Load() >= k; killed {
		daemon.Wait()
	}
	return killed
}

func TestFaultSIGKILLAfterEachWrite(t *testing.T) {
	r := newFaultRig(t, zeroGraces...).start()
	verify := r.guard(cluster.LacksAnnotation(holds))
	for _, victim := range []struct {
		proxy  *cluster.Proxy
		daemon **cluster.Daemon
		launch func()
		writes int64
	}{
		{r.masterProxy, &r.master, func() { r.launchMaster() }, 2},
		{r.workerProxy, &r.worker, r.launchWorker, 1},
	} {
		// The successor either finishes the change, or has to take it back.
		for _, meanwhile := range []func(){func() {}, r.change} {
			k := int64(1)
			for ; r.killAfterWrite(victim.proxy, *victim.daemon, k); k++ {
				meanwhile()
				victim.launch()
				r.converge()
				verify()
			}
			if k <= victim.writes {
				t.Errorf("it was killed after %d writes, but a change takes %d", k-1, victim.writes)
			}
		}
	}
}

func TestFaultALeaderIsPausedReplacedAndResumed(t *testing.T) {
	r := newFaultRig(t, "-removal-grace=0", "-enable-leader-election",
		"-options", "leaderElection: {leaseDuration: 3s, renewDeadline: 2s, retryPeriod: 200ms}")
	var muted atomic.Bool
	r.masterProxy.Inject(muteWatches(readsInputs, &muted))
	verify := r.start().guard()
	remove, gone := r.addPassing()
	// Only deletions follow, so the origin record does not tell the old leader that it is behind.
	report(r.Env, "vendor", "a", labels{"example.com/vendor": "1", "newest": "1"}, withAttributes("vendor.driver", labels{"loaded": "true"}))
	applyRules(r.Env, "newest", `name: newest, labels: {newest-rule: "1"}`)
	r.await("the newest inputs", all(cluster.HasLabel(prefix+"newest"), cluster.HasLabel(prefix+"newest-rule")))

	r.master.Signal(syscall.SIGSTOP)
	muted.Store(true)
	successor := startMaster(r.Env, nil, "-enable-taints", "-removal-grace=0", "-enable-leader-election",
		"-options", "leaderElection: {leaseDuration: 1h, renewDeadline: 30m, retryPeriod: 200ms}")
	remove()
	r.await("the successor's removals", all(gone, cluster.LacksAnnotation(holds)))
	verifyGone := r.guard(gone)

	// It sees the Node change, but neither why, nor who has the Lease.
	var writes strikes
	onLease := func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/leases") }
	r.masterProxy.Inject(writes.on(writesNodeOrReport, passOn, new(strikes).on(onLease, answerUnavailable)))
	r.master.Signal(syscall.SIGCONT)
	waitForExactly(r.Env, r.master, 0, "holdfast_master_leader")
	r.masterProxy.Inject(writes.on(writesNodeOrReport, passOn))
	r.masterProxy.DropWatches()
	r.change()
	r.converge()
	verifyGone()
	if count := writes.Load(); count > 0 {
		t.Errorf("the old leader wrote %d times", count)
	}

	successor.Stop()
	r.change()
	r.converge()
	verify()
}
