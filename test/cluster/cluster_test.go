package cluster

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const report = `
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeature
metadata: {name: a, ownerReferences: [%s]}
spec: {features: {attributes: {kernel.config: {elements: {SOME_OPTION: "y"}}}}}
`

func TestSchedulerAndGarbageCollectorAct(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a", WithBootID("boot"))
	long := strings.Repeat("n", 253)
	e.CreateNode(long, WithLabels(map[string]string{"gpu": "true"}))
	if got := e.Node("a").Status.NodeInfo.BootID; got != "boot" {
		t.Errorf("the boot ID is %q", got)
	}
	if got := e.SchedulePod("gpu", map[string]string{"gpu": "true"}).Spec.NodeName; got != long {
		t.Errorf("the pod is on %s", got)
	}
	e.CreatePod("fpga", map[string]string{"fpga": "true"})
	e.WaitUnschedulable("fpga")

	e.CreateDaemonSet("worker")
	pod := e.WaitForDaemonPod("worker", "a")
	e.Apply(fmt.Sprintf(report, fmt.Sprintf("{apiVersion: v1, kind: Pod, name: %s, uid: %s}", pod.Name, pod.UID)))
	if e.NodeFeature("a") == nil {
		t.Fatal("the NodeFeature went before its owner")
	}
	e.DeletePod(pod)
	e.Eventually("the NodeFeature to follow its owner", func() error {
		if e.NodeFeature("a") != nil {
			return errors.New("it is still there")
		}
		return nil
	})
	if e.WaitForDaemonPod("worker", "a").UID == pod.UID {
		t.Error("the deleted pod was returned")
	}
	e.DeleteDaemonSet("worker")
}

func TestFeaturesStayOutOfManagedFields(t *testing.T) {
	e := shared.Use(t)
	e.Apply(fmt.Sprintf(report, ""))
	fields := e.NodeFeature("a").ManagedFields[0].FieldsV1.String()
	if !strings.Contains(fields, "f:features") || strings.Contains(fields, "SOME_OPTION") {
		t.Errorf("spec.features is not atomic: %s", fields)
	}
}

func TestUseResets(t *testing.T) {
	t.Run("litter", func(t *testing.T) {
		e := shared.Use(t)
		e.CreateNode("a")
		e.CreateDaemonSet("worker")
		e.WaitForDaemonPod("worker", "a")
		e.Apply(fmt.Sprintf(report, ""))
		e.Must(e.Dynamic.Resource(CRDs).Delete(e.Ctx, NodeFeatureRules.GroupResource().String(), metav1.DeleteOptions{}))
		wantFailure(t, e, "another test has the cluster", func(e *Env) { shared.Use(e.t) })
	})
	e := shared.Use(t)
	for _, path := range []string{
		"/api/v1/nodes", "/api/v1/pods", "/apis/apps/v1/daemonsets",
		"/apis/nfd.k8s-sigs.io/v1alpha1/nodefeatures", "/apis/nfd.k8s-sigs.io/v1alpha1/nodefeaturerules",
	} {
		list, err := e.Client.CoreV1().RESTClient().Get().AbsPath(path).SetHeader("Accept", "application/json").DoRaw(e.Ctx)
		if err != nil || !strings.Contains(string(list), `"items":[]`) {
			t.Errorf("%s: %v: %s", path, err, list)
		}
	}
}

func TestIdentityIsLimitedAndCounted(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a")
	pod := e.CreatePod("p", nil)
	id := e.NewIdentity("reader", Rights{
		Cluster:    []rbacv1.PolicyRule{Rule("", "nodes", "get", "watch", "patch")},
		Namespaced: []rbacv1.PolicyRule{Rule("", "pods", "list")},
	})
	config, err := clientcmd.BuildConfigFromFlags("", id.Kubeconfig)
	e.Must(err)
	client := kubernetes.NewForConfigOrDie(config).CoreV1()

	// The audit log, below, has the outcomes.
	_, _ = client.Nodes().Get(e.Ctx, "a", metav1.GetOptions{})
	_, _ = client.Nodes().Watch(e.Ctx, metav1.ListOptions{})
	_, _ = client.Pods(e.Namespace).List(e.Ctx, metav1.ListOptions{})
	_, _ = client.Pods("default").List(e.Ctx, metav1.ListOptions{})
	_, _ = client.Nodes().PatchStatus(e.Ctx, "a", []byte("{}"))
	owned := fmt.Sprintf(`{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"Pod","name":"p","uid":%q}]}}`, pod.UID)
	_, _ = client.Nodes().Patch(e.Ctx, "a", types.MergePatchType, []byte(owned), metav1.PatchOptions{})
	id.SetRights(Rights{})
	_, _ = client.Nodes().Get(e.Ctx, "a", metav1.GetOptions{})

	want := `get nodes/a: 200
watch nodes: 200
list pods: 200
list pods: 403
patch nodes/a/status: 403
patch nodes/a: 403
get nodes/a: 403
`
	requests := id.Requests()
	if diff := cmp.Diff(want, requests.String()); diff != "" {
		t.Error(diff)
	}
	if reads, writes := len(requests.For("nodes").Reads()), len(requests.Writes()); reads != 2 || writes != 2 {
		t.Errorf("counted %d reads of nodes and %d writes, want 2 and 2", reads, writes)
	}
}
