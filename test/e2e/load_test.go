package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

func createFleet(e *cluster.Env, count int) {
	for i := range count {
		name := fmt.Sprint("n", i)
		e.CreateNode(name)
		report(e, name, name, labels{"own": "1"})
	}
}

func TestAJoiningNodeGoesAheadOfARollout(t *testing.T) {
	const count = 20
	e := shared.Use(t)
	createFleet(e, count)
	proxy := e.NewProxy(e.NewIdentity("master", masterRights()))
	// The master's first write waits at this gate, with the rest of the fleet queued behind it.
	gate := make(chan struct{})
	var writes strikes
	proxy.Inject(writes.on(isPatch, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		<-gate
		forward.ServeHTTP(w, r)
	}))
	open := sync.OnceFunc(func() { close(gate) })
	defer open()
	master := startMaster(e, proxy.Identity, "-nfd-api-parallelism=1")
	waitForMetric(e, master, 1, "nfd_master_node_update_requests_total")
	report(e, "new", "new", labels{"own": "1"})
	// Reports arrive in order, so the master has the one above once it counts this one.
	report(e, "mark", "none", nil, namingASet)
	waitForMetric(e, master, 1, "holdfast_master_shared_reports")
	e.CreateNode("new")
	waitForMetric(e, master, count, "holdfast_master_queued_nodes")
	open()
	waitForMetric(e, master, count+1, "nfd_master_node_updates_total")

	order := proxy.Identity.Requests().For("nodes").Writes()
	if place := slices.IndexFunc(order, func(r cluster.Request) bool { return r.Name == "new" }); place > 2 {
		t.Errorf("the new node was written at place %d:\n%s", place, order)
	}
}

// A limiter makes requests wait however fast the machine is, so only the least time is checked.
func assertSpaced(t *testing.T, times []time.Time, gap time.Duration) {
	t.Helper()
	slices.SortFunc(times, time.Time.Compare)
	if took, least := times[len(times)-1].Sub(times[0]), gap*time.Duration(len(times)-1)/2; took < least {
		t.Errorf("%d requests came within %v, and should need about %v", len(times), took, 2*least)
	}
}

func TestTheRequestRateCanBeCapped(t *testing.T) {
	const count = 20
	e := shared.Use(t)
	createFleet(e, count)
	as := e.NewIdentity("master", masterRights())
	waitForMetric(e, startMaster(e, as, "-max-request-rate=10"), count, "nfd_master_node_updates_total")
	var times []time.Time
	for _, write := range as.Requests().Writes() {
		times = append(times, write.Received)
	}
	assertSpaced(t, times, time.Second/10)
}

func TestTheMasterSlowsDownWhenTheAPIServerPushesBack(t *testing.T) {
	const count = 30
	e := shared.Use(t)
	createFleet(e, count)
	proxy := e.NewProxy(e.NewIdentity("master", masterRights()))
	var (
		writes strikes
		mu     sync.Mutex
		times  []time.Time
	)
	proxy.Inject(writes.on(isPatch, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		mu.Lock()
		times = append(times, time.Now())
		mu.Unlock()
		answerWith(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests)(w, r, forward)
	}))
	master := startMaster(e, proxy.Identity, "-nfd-api-parallelism=10")
	writes.await(e, 26)
	proxy.Inject(nil)
	waitForMetric(e, master, count, "nfd_master_node_updates_total")
	mu.Lock()
	defer mu.Unlock()
	// Ten workers that each obeyed Retry-After by itself would send these at once.
	assertSpaced(t, times[20:26], time.Second/4)
}

func isPatch(r *http.Request) bool { return r.Method == http.MethodPatch }
