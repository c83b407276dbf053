package e2e

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/holdfast-k8s/holdfast/master"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

func TestTheMasterWritesOncePerChangedNodeAndReadsNone(t *testing.T) {
	const count = 20
	e := shared.Use(t)
	for i := range count {
		name := fmt.Sprint("n", i)
		e.CreateNode(name)
		report(e, name, name, labels{"own": "1", "both": "worker", "kubernetes.io/denied": "x", "bad": "not a value"})
		report(e, "vendor-"+name, name, labels{"example.com/gpu": "h100", "both": "vendor"})
	}
	rights := e.NewIdentity("master", masterRights())
	first := startMaster(e, rights)
	waitForMetric(e, first, count, "nfd_master_node_updates_total")
	e.Must(cluster.Values{
		Labels:      labels{prefix + "own": "1", prefix + "both": "vendor", "example.com/gpu": "h100"},
		Annotations: labels{trackedLabels: "both,example.com/gpu,own"},
	}.Check(e.Node("n7")))
	waitForMetric(e, first, 2*count, "nfd_master_node_labels_rejected_total")
	if code := first.Stop(); code != 0 {
		t.Errorf("SIGTERM ended it with %d", code)
	}

	// A restart writes only the one node that changed meanwhile, and a change with no effect writes nothing.
	report(e, "n0", "n0", labels{"own": "2"})
	report(e, "n1", "n1", labels{"own": "1", "both": "worker"})
	second := startMaster(e, rights)
	waitForMetric(e, second, count, "nfd_master_node_update_requests_total")
	e.RecordNode("n0").WaitFor("the change", has(labels{prefix + "own": "2"}))
	second.Stop()
	if writes := rights.Requests().For("nodes").Writes(); len(writes) != count+1 {
		t.Errorf("want %d writes, got:\n%s", count+1, writes)
	}
	if reads := rights.Requests().Reads().Where(func(r cluster.Request) bool { return r.Name != "" }); len(reads) > 0 {
		t.Errorf("it read single objects:\n%s", reads)
	}
}

func TestTheMasterHoldsAndRestoresLabels(t *testing.T) {
	e := shared.Use(t)
	uid := e.CreateNode("a").UID
	node, values := e.RecordNode("a"), labels{prefix + "gpu": "true", prefix + "model": "h100"}
	daemon := startMaster(e, e.NewIdentity("master", masterRights()), "-removal-grace=0")
	report(e, "a", "a", values)
	editByHand := func() {
		node.WaitFor("labels", has(values))
		e.UpdateNode("a", func(n *corev1.Node) {
			delete(n.Labels, prefix+"gpu")
			n.Labels[prefix+"model"] = "edited"
		})
		node.WaitFor("the labels are restored", has(values))
	}
	editByHand()

	restored := node.Latest()
	e.DeleteNodeFeature("a")
	node.WaitFor("a hold", heldFor("ReportMissing"))
	node.AssertKept(restored, cluster.Values{Labels: values})
	waitForEvent(e, string(uid), "Held")
	waitForMetric(e, daemon, 2, "holdfast_master_held_keys", `reason="ReportMissing"`)
	editByHand()
	e.UpdateNode("a", func(n *corev1.Node) { delete(n.Annotations, trackedLabels) })
	node.WaitFor("the tracking annotation is restored", cluster.HasAnnotation(trackedLabels))

	report(e, "a", "a", labels{"gpu": "true"})
	node.WaitFor("a real removal", all(cluster.LacksLabel(prefix+"model"), cluster.LacksAnnotation(holds)))
}

func TestTheMasterWritesNothingBeforeItsCachesAreComplete(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a")
	node := e.RecordNode("a")
	report(e, "a", "a", labels{"gpu": "true"})
	first := startMaster(e, nil)
	labelled := node.WaitFor("labels", cluster.HasLabel(prefix+"gpu"))
	first.Stop()

	rights := e.NewIdentity("master", masterRights("nodefeatures"))
	second := e.Start(cluster.Command{Args: []string{"master", "-missing-report-grace=0"}, As: rights})
	waitUntilUnready(e, second, `cannot list resource "nodefeatures"`)
	rights.SetRights(masterRights())
	waitForMetric(e, second.WaitReady(), 1, "nfd_master_node_update_requests_total")
	second.Stop()
	if writes := node.CountSince(labelled); writes > 0 {
		t.Errorf("the Node was written %d times", writes)
	}
}

// runMasterHere runs a master in the test's process, where its connection can be tampered with.
func runMasterHere(t *testing.T, e *cluster.Env, config *rest.Config, edits ...func(*master.Config)) (stop func()) {
	cfg := master.DefaultConfig()
	for _, edit := range edits {
		edit(&cfg)
	}
	ctx, cancel := context.WithCancel(e.Ctx)
	var running sync.WaitGroup
	running.Go(func() {
		if err := master.Run(ctx, cfg, master.Environment{Cluster: config, Namespace: e.Namespace}); err != nil {
			t.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func TestAStaleNodeCacheOrphansNoKey(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a")
	node, rights := e.RecordNode("a"), e.NewIdentity("stale", masterRights())
	report(e, "a", "a", labels{"one": "true"})
	config, pause := pauseBefore(e, rights.Config, func(r *http.Request) bool { return r.Method == http.MethodPatch })
	runMasterHere(t, e, config)

	var newer cluster.Revision
	pause.during(func() {
		report(e, "a", "a", labels{"one": "true", "two": "true"})
		other := startMaster(e, nil)
		newer = node.WaitFor("the newer labels", cluster.HasLabel(prefix+"two"))
		other.Stop()
	})
	e.Eventually("the stale write is answered", func() error {
		if len(rights.Requests().For("nodes").Writes()) == 0 {
			return fmt.Errorf("there is none in:\n%s", rights.Requests())
		}
		return nil
	})
	node.AssertKept(newer, cluster.Values{Labels: newer.Node.Labels, Annotations: labels{trackedLabels: "one,two"}})
}

// deafTo passes requests on, but from some moment the watches of one resource hear nothing.
type deafTo struct {
	resource string
	from     <-chan struct{}
	next     http.RoundTripper
}

func (d deafTo) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := d.next.RoundTrip(request)
	if err == nil && request.URL.Query().Has("watch") && strings.HasSuffix(request.URL.Path, "/"+d.resource) {
		response.Body = stalledBody{response.Body, d.from, request.Context().Done()}
	}
	return response, err
}

func deafened(config *rest.Config, resource string) (_ *rest.Config, deafen func()) {
	from := make(chan struct{})
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return deafTo{resource, from, next} })
	return config, func() { close(from) }
}

func TestAStaleReportCacheDropsNoKey(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a")
	e.CreateNode("b")
	node, other := e.RecordNode("a"), e.RecordNode("b")
	report(e, "a", "a", labels{"one": "true"})
	report(e, "b", "b", labels{"one": "true"})
	config, deafen := deafened(e.Config, "nodefeatures")
	stop := runMasterHere(t, e, config)
	node.WaitFor("labels", cluster.HasLabel(prefix+"one"))
	other.WaitFor("labels", cluster.HasLabel(prefix+"one"))

	// Two masters overlap, as in a rollout without leader election, and the first misses a change.
	deafen()
	report(e, "a", "a", labels{"one": "true", "two": "true"})
	second := startMaster(e, nil)
	newer := node.WaitFor("the newer labels", cluster.HasLabel(prefix+"two"))
	second.Stop()
	// Once the first master has made a later repair, it has seen that write.
	e.UpdateNode("b", func(n *corev1.Node) { delete(n.Labels, prefix+"one") })
	other.WaitFor("a repair", cluster.HasLabel(prefix+"one"))
	stop()
	node.AssertKept(newer, cluster.Values{Labels: newer.Node.Labels})
}

func TestAStandbyTakesOverWarm(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a")
	node := e.RecordNode("a")
	report(e, "a", "a", labels{"step": "1"})
	// The Lease outlasts the test, so the standby can only get it by being handed it.
	flags := []string{"-enable-leader-election", "-options", "leaderElection: {leaseDuration: 1h, renewDeadline: 30m, retryPeriod: 200ms}"}
	leader := startMaster(e, nil, flags...)
	labelled := node.WaitFor("labels", cluster.HasLabel(prefix+"step"))
	if !hasMasterLease(e) {
		t.Error("the Lease does not have NFD's name")
	}
	rights := e.NewIdentity("standby", masterRights())
	startMaster(e, rights, flags...)
	warm := len(rights.Requests())
	report(e, "a", "a", labels{"step": "2"})
	node.WaitFor("the leader's write", has(labels{prefix + "step": "2"}))

	leader.Stop()
	report(e, "a", "a", labels{"step": "3"})
	node.WaitFor("the standby's write", has(labels{prefix + "step": "3"}))
	node.AssertAlways(labelled, cluster.HasLabel(prefix+"step"))
	since := rights.Requests()[warm:]
	if len(since.Verbs("list", "watch")) > 0 || len(since.For("nodes").Writes()) != 1 {
		t.Errorf("want one write to the Node and no new list, got:\n%s", since)
	}
}
