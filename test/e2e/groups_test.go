package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const (
	groupsOn   = "-feature-gates=NodeFeatureGroupAPI=true"
	indexLabel = "example.com/index"
)

func applyGPUGroup(e *cluster.Env, annotations string) {
	e.Apply(fmt.Sprintf("apiVersion: %s/v1alpha1\nkind: NodeFeatureGroup\nmetadata: {name: gpus, annotations: {%s}}\nspec: {featureGroupRules: [{name: r, %s}]}",
		nfdGroup, annotations, when("vendor.gpu", "model", "Exists")))
}

// reportGPU reports a node's GPU, or none if model is empty.
func reportGPU(e *cluster.Env, node, model string) {
	gpu := labels{"model": model}
	if model == "" {
		gpu = labels{}
	}
	report(e, node, node, gpu, withAttributes("vendor.gpu", gpu))
}

func waitForGroupStatus(e *cluster.Env, want ...string) {
	e.Eventually("the group's status", func() error {
		group, err := e.Dynamic.Resource(cluster.NodeFeatureGroups).Namespace(e.Namespace).Get(e.Ctx, "gpus", metav1.GetOptions{})
		e.Must(err)
		nodes, _, _ := unstructured.NestedSlice(group.Object, "status", "nodes")
		var got []string
		for _, node := range nodes {
			got = append(got, fmt.Sprint(node.(map[string]any)["name"]))
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("it has %v, want %v", got, want)
		}
		return nil
	})
}

func TestGroupStatusIsBatchedAndOnlyChangedNodesArePlanned(t *testing.T) {
	const count = 30
	e := shared.Use(t)
	var names []string
	for i := range count {
		names = append(names, fmt.Sprintf("n%02d", i))
		e.CreateNode(names[i])
	}
	applyGPUGroup(e, "")
	rights := e.NewIdentity("master", masterRights())
	daemon := startMaster(e, rights, groupsOn)
	began := time.Now()
	for _, name := range names {
		reportGPU(e, name, "h100")
	}
	waitForGroupStatus(e, names...)
	if writes := len(rights.Requests().For("nodefeaturegroups").Writes()); writes > int(time.Since(began).Seconds())+1 {
		t.Errorf("%d status writes in %v", writes, time.Since(began))
	}

	planned, _ := daemon.Metrics().Sum("nfd_master_node_update_requests_total")
	e.DeleteNodeFeature(names[2]) // A held member stays one.
	reportGPU(e, names[0], "")
	e.DeleteNode(names[1])
	waitForGroupStatus(e, names[2:]...)
	if now, _ := daemon.Metrics().Sum("nfd_master_node_update_requests_total"); now-planned >= count {
		t.Errorf("three changes led to %v plans", now-planned)
	}
}

// waitForNumbers takes the index of each node in the order of their names, as in "a=1 b=".
func waitForNumbers(e *cluster.Env, want string) {
	e.Eventually("the numbers "+want, func() error {
		nodes, err := e.Client.CoreV1().Nodes().List(e.Ctx, metav1.ListOptions{})
		e.Must(err)
		var got []string
		for _, node := range nodes.Items {
			got = append(got, node.Name+"="+node.Labels[indexLabel])
		}
		if strings.Join(got, " ") != want {
			return fmt.Errorf("they are %v", got)
		}
		return nil
	})
}

func TestAGroupNumbersItsMembers(t *testing.T) {
	e := shared.Use(t)
	var recorders []*cluster.Recorder
	join := func(name, model string) {
		recorders = append(recorders, e.RecordNode(name))
		e.CreateNode(name)
		reportGPU(e, name, model)
	}
	for name, model := range (labels{"b": "h100", "c": "h100", "d": "h100", "x": "a100", "y": "a100", "z": ""}) {
		join(name, model)
	}
	applyGPUGroup(e, `nfd.node.kubernetes.io/member-label: example.com/gpus, nfd.node.kubernetes.io/index-label: `+indexLabel+`,
  nfd.node.kubernetes.io/index-by: model`)
	flags := []string{groupsOn, "-removal-grace=2s"}
	first := startMaster(e, e.NewIdentity("master", masterRights()), flags...)
	waitForNumbers(e, "b=1 c=2 d=3 x=1 y=2 z=")

	e.CreateDaemonSet("canary", func(set *appsv1.DaemonSet) { set.Spec.Template.Spec.NodeSelector = labels{indexLabel: "1"} })
	e.WaitForDaemonPod("canary", "b")
	e.WaitForDaemonPod("canary", "x")
	if pod := e.SchedulePod("once", labels{indexLabel: "1", prefix + "model": "a100", "example.com/gpus": "true"}); pod.Spec.NodeName != "x" {
		t.Errorf("the pod is on %s", pod.Spec.NodeName)
	}

	first.Kill()
	join("a", "h100")
	startMaster(e, nil, flags...)
	waitForNumbers(e, "a=4 b=1 c=2 d=3 x=1 y=2 z=")
	reportGPU(e, "b", "a100")
	waitForNumbers(e, "a=1 b=3 c=2 d=3 x=1 y=2 z=")
	e.WaitForDaemonPod("canary", "a")
	e.UpdateNodeStatus("x", func(n *corev1.Node) {
		n.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown, LastTransitionTime: metav1.Now()}}
	})
	waitForNumbers(e, "a=1 b=1 c=2 d=3 x= y=2 z=")
	expectNoSharedNumber(t, recorders)
	e.DeleteNode("c")
	waitForNumbers(e, "a=1 b=1 d=2 x= y=2 z=")
}

// expectNoSharedNumber replays the revisions of all nodes in the order in which they were stored.
func expectNoSharedNumber(t *testing.T, recorders []*cluster.Recorder) {
	var history []*corev1.Node
	for _, recorder := range recorders {
		for _, revision := range recorder.Revisions() {
			if revision.Node != nil {
				history = append(history, revision.Node)
			}
		}
	}
	slices.SortFunc(history, func(a, b *corev1.Node) int { return cmp.Compare(kube.Revision(a), kube.Revision(b)) })
	seats := labels{}
	for _, node := range history {
		delete(seats, node.Name)
		if index := node.Labels[indexLabel]; index != "" {
			seat := node.Labels[prefix+"model"] + " " + index
			if slices.Contains(slices.Collect(maps.Values(seats)), seat) || kube.Revision(node) == 0 {
				t.Fatalf("at revision %q, %s got %s, among %v", node.ResourceVersion, node.Name, seat, seats)
			}
			seats[node.Name] = seat
		}
	}
}
