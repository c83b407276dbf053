package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

func TestARestoredAnnotationCountsAsARepair(t *testing.T) {
	e := shared.Use(t)
	uid := e.CreateNode("a").UID
	node, values := e.RecordNode("a"), ruleOutputs("r")
	applyRules(e, "r", siteRule("r", ""))
	master := startMaster(e, nil, "-enable-taints")
	node.WaitFor("the keys", values.Check)

	e.UpdateNode("a", func(n *corev1.Node) { delete(n.Annotations, "example.com/r") })
	node.WaitFor("the repair", values.Check)
	waitForMetric(e, master, 1, "holdfast_master_repairs_total")
	waitForEvent(e, string(uid), "Restored")
}

func TestATerminatingCRDShowsAsTheReasonForAHold(t *testing.T) {
	forEachCRD(t, func(t *testing.T, e *cluster.Env, node *cluster.Recorder, crd schema.GroupVersionResource, values cluster.Values) {
		startMasterWithGrace(e, e.NewIdentity("master", masterRights()), crdGrace)
		node.WaitFor("the keys", values.Check)
		keepTerminating(t, e, crd)
		node.WaitFor("a hold for the CRD", heldFor("CRDMissing"))
	})
}
