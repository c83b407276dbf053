package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

func TestFaultTheOriginRecordIsUnusable(t *testing.T) {
	r := newFaultRig(t, "-removal-grace=0").start()
	verify := r.guard()
	for _, reportMissing := range []bool{false, true} {
		for _, spoil := range []func(string) string{
			func(record string) string { return record[:len(record)/2] },
			func(string) string { return `{"v":2,"from":["another","shape"]}` },
		} {
			verifyAll := r.guard(r.alternating[r.step%2].Check)
			if reportMissing {
				r.workerProxy.Inject(new(strikes).on(writesNodeOrReport, answerUnavailable))
				r.DeleteNodeFeature("a")
				r.await("a hold", heldFor("ReportMissing"))
			}
			spoilt := r.UpdateNode("a", func(n *corev1.Node) { n.Annotations[origins] = spoil(n.Annotations[origins]) })
			r.await("a new record", func(n *corev1.Node) error {
				if record := n.Annotations[origins]; record == spoilt.Annotations[origins] || !strings.HasPrefix(record, `{"v":1,`) {
					return fmt.Errorf("it is %q", record)
				}
				return nil
			})
			if reportMissing {
				r.await("the hold to stay", cluster.HasAnnotation(holds))
			}
			verifyAll()
			r.change()
			r.workerProxy.Inject(nil)
			r.converge()
			verify()
		}
	}
}

func TestFaultEventsAreBoundedWhenManyNodesHold(t *testing.T) {
	const count, burst = 300, 50
	e := shared.Use(t)
	var manifest strings.Builder
	for i := range count {
		fmt.Fprintf(&manifest, `---
{apiVersion: v1, kind: Node, metadata: {name: %[1]s}}
---
{apiVersion: %[2]s/v1alpha1, kind: NodeFeature, spec: {labels: {gpu: "true"}},
  metadata: {name: %[1]s, labels: {nfd.node.kubernetes.io/node-name: %[1]s}}}
`, fmt.Sprint(e.Namespace, "-", i), nfdGroup)
	}
	e.Apply(manifest.String())
	daemon := startMaster(e, e.NewIdentity("master", masterRights()))
	waitForMetric(e, daemon, count, "nfd_master_node_updates_total")
	last := e.RecordNode(fmt.Sprint(e.Namespace, "-", count-1))
	labelled, began := last.Latest(), time.Now()

	e.Must(e.Dynamic.Resource(cluster.NodeFeatures).Namespace(e.Namespace).DeleteCollection(e.Ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	waitForExactly(e, daemon, count, "holdfast_master_held_nodes", `reason="ReportMissing"`)
	waitForExactly(e, daemon, count, "holdfast_master_held_keys", `reason="ReportMissing"`)
	allowed := burst + int(time.Since(began).Seconds()) + 1
	nodes, err := e.Client.CoreV1().Nodes().List(e.Ctx, metav1.ListOptions{})
	e.Must(err)
	for _, node := range nodes.Items {
		e.Must(all(heldFor("ReportMissing"), cluster.HasLabel(prefix+"gpu"))(&node))
	}
	last.AssertAlways(labelled, cluster.HasLabel(prefix+"gpu"))

	dropped, _ := daemon.Metrics().Sum("holdfast_master_events_dropped_total")
	var sent int
	e.Eventually("every hold to be announced or counted as dropped", func() error {
		events, err := e.Client.CoreV1().Events("").List(e.Ctx, metav1.ListOptions{FieldSelector: "reason=Held"})
		e.Must(err)
		sent = 0
		for _, event := range events.Items {
			if strings.HasPrefix(event.InvolvedObject.Name, e.Namespace) {
				sent++
			}
		}
		if sent+int(dropped) != count {
			return fmt.Errorf("%d were sent and %v dropped", sent, dropped)
		}
		return nil
	})
	if sent < burst || sent > allowed {
		t.Errorf("%d Events were sent, want %d to %d", sent, burst, allowed)
	}
}
