package e2e

import (
	"net/http"
	"path"
	"sync/atomic"
	"testing"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

func TestFaultOutagesOfTheControlPlane(t *testing.T) {
	r := newFaultRig(t, zeroGraces...)
	// Without a proxy, connections are refused.
	r.masterID, r.workerID = r.NewIdentity("direct-master", masterRights()), r.NewIdentity("direct-worker", workerRights())
	verify := r.start().guard()

	r.StopEtcd()
	r.change()
	waitForPasses(r.Env, r.worker, 2)
	r.StartEtcd()
	r.converge()
	verify()

	r.StopAPIServer()
	r.change()
	waitUntilUnready(r.Env, r.master, "connection refused")
	waitUntilUnready(r.Env, r.worker, "connection refused")
	r.StartAPIServer()
	r.converge()
	verify()
}

func TestFaultAGraceEndsDuringAnOutageButItsInputIsBack(t *testing.T) {
	r := newFaultRig(t, "-removal-grace=1s")
	var muted atomic.Bool
	var refused, answered strikes
	confirms := func(r *http.Request) bool { return r.Method == http.MethodGet && path.Base(r.URL.Path) == "vendor" }
	// Reads fail from the start, so that the outage is never too late for the deadline.
	r.masterProxy.Inject(refused.on(confirms, answerUnavailable, muteWatches(readsInputs, &muted)))
	verify := r.start().guard()

	r.DeleteNodeFeature("vendor")
	deleteRules(r.Env, "vendor")
	r.await("holds", all(heldFor("NodeFeatureDeleted"), heldFor("RuleDeleted")))
	muted.Store(true)
	r.masterProxy.Inject(refused.on(confirms, answerUnavailable, answerUnavailable))
	refused.await(r.Env, 1)
	r.applyVendor()

	// The API server is back, and the watches have yet to hear of it. A later read shows that the first was acted on.
	r.masterProxy.Inject(answered.on(confirms, passOn))
	answered.await(r.Env, 2)
	verify()
	r.change()
	r.masterProxy.DropWatches()
	r.converge()
	verify()
}

func TestFaultEtcdIsRestoredToAnOlderSnapshot(t *testing.T) {
	r := newFaultRig(t, "-removal-grace=0").start()
	restore := r.SnapshotEtcd()
	_, gone := r.addPassing()
	r.change()
	r.converge()

	// The restore undoes the report and the Node, though the host stays as it is and no watch tells of it.
	restore()
	verify := r.guard()
	r.converge()
	r.change()
	r.converge()
	r.await("the keys from after the snapshot to go", gone)
	verify()
}

func TestFaultWatchesExpireWhileObjectsChange(t *testing.T) {
	r := newFaultRig(t, "-removal-grace=0")
	var muted atomic.Bool
	proxies := map[*cluster.Proxy]*strikes{r.masterProxy: {}, r.workerProxy: {}}
	for proxy := range proxies {
		proxy.Inject(muteWatches(everyRequest, &muted))
	}
	verify := r.start().guard()
	remove, gone := r.addPassing()

	muted.Store(true)
	remove()
	r.DeleteNodeFeature("a")
	r.change()
	for proxy, expired := range proxies {
		proxy.Inject(expired.on(resumesWatch, resumeTooLate))
		proxy.DropWatches()
		expired.await(r.Env, 1)
	}
	r.await("the keys of deleted objects to go", gone)
	r.converge()
	verify()
}
