package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/gc"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

func TestCleanupRemovesItsOwnAndNothingElse(t *testing.T) {
	e := cleanupTurn(t)
	a, b := markedNode(e, "a", ""), markedNode(e, "b", "")
	putWorkerReport(e, e.Namespace, "a")
	putWorkerReport(e, e.CreateNamespace(), "departed")
	putNodeFeature(e, e.Namespace, "b", "b", nil)
	putNodeFeature(e, e.Namespace, "vendor", "a", map[string]string{nfd.WorkerVersionAnnotation: "copied"})
	e.Apply(`{"apiVersion": "nfd.k8s-sigs.io/v1alpha1", "kind": "NodeFeatureRule", "metadata": {"name": "theirs"}, "spec": {"rules": []}}`)
	putMasterLease(e, time.Now().Add(-time.Hour))
	id := e.NewIdentity("admin", cluster.Rights{Cluster: []rbacv1.PolicyRule{cluster.Rule("*", "*", "*")}})

	expectCleanup(t, e, id, 0, "-dry-run", "2 of 2 Nodes (a, b)", "2 labels", "2 taints", "2 extended resources", "2 NodeFeatures", "1 Lease")
	expectCleanup(t, e, id, 1, "", "nothing was changed", "-yes")
	if writes := id.Requests().Writes(); len(writes) > 0 {
		t.Fatalf("without consent it wrote:\n%s", writes)
	}

	expectCleanup(t, e, id, 0, "-yes", "Cleaning up: 5 of 5", "Cleaned 2 Nodes and deleted 3 objects.")
	expectAsBefore(t, e, a, b)
	e.Must(onlyNodeFeatures(e, "b", "vendor"))
	_, err := e.Dynamic.Resource(cluster.NodeFeatureRules).Get(e.Ctx, "theirs", metav1.GetOptions{})
	e.Must(err)
	if hasMasterLease(e) {
		t.Error("the Lease that nobody holds is still there")
	}
	writes := id.Requests().Writes()
	if len(writes[:2].For(api.NodeFeatures)) != 2 {
		t.Errorf("reports did not go first:\n%s", writes)
	}

	expectCleanup(t, e, id, 0, "", "Nothing to clean up")
	if again := id.Requests().Writes()[len(writes):]; len(again) > 0 {
		t.Errorf("a second run wrote:\n%s", again)
	}
}

func TestCleanupOfOneNode(t *testing.T) {
	e := cleanupTurn(t)
	long := strings.Repeat("a123456789.", 22) + "a-long-name"
	before := markedNode(e, long, "")
	markedNode(e, "other", "")
	other := e.Node("other")
	for _, node := range []string{long, "other", "departed"} {
		putWorkerReport(e, e.Namespace, node)
	}
	putMasterLease(e, time.Now().Add(-time.Hour))

	if output := expectCleanup(t, e, nil, 1, "-yes -node othr", `"othr"`, "kubectl get nodes"); strings.Count(output, "\n") != 1 {
		t.Error("a mistyped name gave more than a line")
	}
	expectCleanup(t, e, nil, 2, "-yes -node Other!", "cannot be the name of a Node")
	expectCleanup(t, e, nil, 2, "-yes -node=", "-node is empty")
	expectCleanup(t, e, nil, 2, "-yes other", "other")
	expectCleanup(t, e, nil, 0, "-dry-run -node "+long, "      feature.node.kubernetes.io/gpu\n")
	expectCleanup(t, e, nil, 0, "-yes -node "+long, "Cleaned 1 Node and deleted 1 object.")
	expectCleanup(t, e, nil, 0, "-yes -node departed", "has left the cluster", "deleted 1 object.")
	expectAsBefore(t, e, before, other)
	e.Must(onlyNodeFeatures(e, "other"))
	if !hasMasterLease(e) {
		t.Error("the cleanup of one node took the cluster's Lease")
	}
}

func TestCleanupOfAnInstance(t *testing.T) {
	e := cleanupTurn(t)
	markedNode(e, "a", "")
	withDefault := e.Node("a")
	markNode(e, "a", "blue")
	putWorkerReport(e, e.Namespace, "a")
	putWorkerReport(e, e.CreateNamespace(), "elsewhere")
	putMasterLease(e, time.Now().Add(-time.Hour))

	expectCleanup(t, e, nil, 0, "-yes -instance blue", "Objects are left alone", "Cleaned 1 Node and deleted 0 objects.")
	expectAsBefore(t, e, withDefault)
	expectCleanup(t, e, nil, 0, "-yes -instance blue -namespace "+e.Namespace, "deleted 2 objects.")
	e.Must(onlyNodeFeatures(e, "elsewhere"))
}

func TestCleanupCarriesOnPastAFailingNode(t *testing.T) {
	e := cleanupTurn(t)
	failing := markedNode(e, "a-failing", "")
	var rest []*corev1.Node
	for i := range 25 {
		rest = append(rest, markedNode(e, fmt.Sprint("n", i), ""))
	}
	thaw := freezeNode(t, e, failing.Name)

	output := expectCleanup(t, e, nil, 1, "-yes", "Cleaned 25 Nodes", "a-failing: ", "frozen for the test")
	if strings.Count(output, "\n") > 12 || strings.Contains(output, "came back") {
		t.Errorf("the output is long or wrong:\n%s", output)
	}
	expectAsBefore(t, e, rest...)
	thaw()
	expectCleanup(t, e, nil, 0, "-yes", "1 of 26 Nodes")
	expectAsBefore(t, e, failing)
}

func TestCleanupWarnsOfWhatIsRunning(t *testing.T) {
	e := cleanupTurn(t)
	before := markedNode(e, "a", "")
	putMasterLease(e, time.Now())
	for name, command := range map[string]string{"ours": "holdfast worker", "nfd": "nfd-master", "spark": "spark worker"} {
		e.CreatePod(name, nil, func(pod *corev1.Pod) {
			pod.Labels = map[string]string{"role": command[len(command)-len("master"):]}
			pod.Spec.Containers[0].Command = strings.Fields(command)
			pod.Spec.NodeName = "a"
		})
		e.Eventually("the pod runs", func() error {
			pod, err := e.Client.CoreV1().Pods(e.Namespace).Get(e.Ctx, name, metav1.GetOptions{})
			if err == nil && pod.Status.Phase != corev1.PodRunning {
				return errors.New(string(pod.Status.Phase))
			}
			return err
		})
	}
	expectCleanup(t, e, nil, 0, "-dry-run",
		fmt.Sprintf("a master is running (Lease %s/%s, pod %[1]s/nfd)", e.Namespace, api.LeaseName),
		fmt.Sprintf("a worker is running (pod %s/ours)", e.Namespace))

	blind := pruneRights()
	blind.Cluster = append(blind.Cluster, cluster.Rule(nfd.SchemeGroupVersion.Group, api.NodeFeatures, "list", "delete"))
	expectCleanup(t, e, e.NewIdentity("blind", blind), 0, "-yes", "Cleaned 1 Node")
	expectAsBefore(t, e, before)

	expectCleanup(t, e, nil, 0, "-yes", "Nothing to clean up", "a master is running")
	if !hasMasterLease(e) {
		t.Error("a Lease that is held was deleted")
	}
}

func TestCleanupSaysWhatCameBack(t *testing.T) {
	e := cleanupTurn(t)
	markedNode(e, "a", "")
	putWorkerReport(e, e.Namespace, "a")
	lists := 0 // The first is for the plan, the second for the check afterwards.
	config, pause := pauseBefore(e, e.Config, func(r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/nodes") {
			return false
		}
		lists++
		return lists == 2
	})
	plan, err := gc.PlanCleanup(e.Ctx, config, gc.Scope{})
	e.Must(err)
	var outcome gc.Outcome
	ended := make(chan error, 1)
	go func() {
		var err error
		outcome, err = plan.Run(e.Ctx, func(int) {})
		ended <- err
	}()
	pause.during(func() {
		markNode(e, "a", "")
		putWorkerReport(e, e.Namespace, "a")
	})
	e.Must(<-ended)
	want := gc.Outcome{Nodes: 1, Objects: 1, Returned: []string{"a", "NodeFeature " + e.Namespace + "/a"}}
	if diff := cmp.Diff(want, outcome); diff != "" {
		t.Errorf("outcome (-want +got):\n%s", diff)
	}
}

func TestCleanupWorksAfterTheCRDIsGone(t *testing.T) {
	e := cleanupTurn(t)
	before := markedNode(e, "a", "")
	removeNodeFeatureCRD(e)
	expectCleanup(t, e, nil, 0, "-yes", "Cleaned 1 Node")
	expectAsBefore(t, e, before)
}

func TestPruneTouchesOnlyNodesAndCarriesOn(t *testing.T) {
	e := cleanupTurn(t)
	failing, fine := markedNode(e, "a", "blue"), markedNode(e, "b", "blue")
	putWorkerReport(e, e.Namespace, "b")
	id := e.NewIdentity("prune", pruneRights())
	thaw := freezeNode(t, e, "a")
	if err := gc.Prune(e.Ctx, id.Config, "blue"); err == nil || !strings.Contains(err.Error(), "1 of 2 Nodes") {
		t.Errorf("with a failing Node it returned %v", err)
	}
	expectAsBefore(t, e, fine)
	thaw()
	e.Must(gc.Prune(e.Ctx, id.Config, "blue"))
	expectAsBefore(t, e, failing)
	if requests := id.Requests(); len(requests.For("nodes")) != len(requests) {
		t.Errorf("it asked for more than Nodes:\n%s", requests)
	}
}

func TestPruneKeepsATaintAddedUnderIt(t *testing.T) {
	e := cleanupTurn(t)
	want := markedNode(e, "a", "")
	config, pause := pauseBefore(e, e.Config, func(r *http.Request) bool { return r.Method == http.MethodPatch })
	ended := make(chan error, 1)
	go func() { ended <- gc.Prune(e.Ctx, config, "") }()
	taint := func(node *corev1.Node) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "example.com/late", Effect: corev1.TaintEffectNoSchedule})
	}
	pause.during(func() { e.UpdateNode("a", taint) })
	e.Must(<-ended)
	taint(want)
	expectAsBefore(t, e, want)
}

// cleanupTurn is a turn on the cluster without the Leases of earlier masters.
func cleanupTurn(t *testing.T) *cluster.Env {
	e := shared.Use(t)
	leases, err := e.Client.CoordinationV1().Leases("").List(e.Ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + api.LeaseName})
	e.Must(err)
	for _, lease := range leases.Items {
		if err := e.Client.CoordinationV1().Leases(lease.Namespace).Delete(e.Ctx, lease.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			e.Must(err)
		}
	}
	return e
}

func pruneRights() cluster.Rights {
	return cluster.Rights{Cluster: []rbacv1.PolicyRule{
		cluster.Rule("", "nodes", "get", "list", "patch"), cluster.Rule("", "nodes/status", "patch"),
	}}
}

// markedNode creates a Node with a foreign key of every kind, lets an instance add its own, and returns it as it was before.
func markedNode(e *cluster.Env, name string, instance ledger.Instance) *corev1.Node {
	e.CreateNode(name)
	e.UpdateNode(name, func(node *corev1.Node) {
		metav1.SetMetaDataLabel(&node.ObjectMeta, "feature.node.kubernetes.io/by-hand", "true")
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, "example.com/owner", "someone")
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: "example.com/own", Effect: corev1.TaintEffectPreferNoSchedule})
	})
	before := e.UpdateNodeStatus(name, func(node *corev1.Node) { node.Status.Capacity["example.com/dongle"] = resource.MustParse("1") })
	markNode(e, name, instance)
	return before
}

func markNode(e *cluster.Env, name string, instance ledger.Instance) {
	node, key := e.Node(name), ledger.DefaultPrefix+string(instance)+"gpu"
	next := &ledger.Ledger{Entries: map[ledger.Key]ledger.Entry{
		{Kind: ledger.Label, Name: key}:                       {Claim: ledger.Claim{Value: "true", Origin: ledger.Worker}},
		{Kind: ledger.Annotation, Name: key}:                  {Claim: ledger.Claim{Value: "note", Origin: ledger.Worker}},
		{Kind: ledger.Resource, Name: key}:                    {Claim: ledger.Claim{Value: "2", Origin: ledger.Worker}},
		{Kind: ledger.Taint, Name: key + ":PreferNoSchedule"}: {Claim: ledger.Claim{Value: "yes", Origin: ledger.Worker}},
	}}
	_, err := ledger.Write(e.Ctx, ownClient(e).Nodes(), node, instance.Patches(node, instance.Read(node), next))
	e.Must(err)
}

func putWorkerReport(e *cluster.Env, namespace, node string) {
	putNodeFeature(e, namespace, node, node, map[string]string{nfd.WorkerVersionAnnotation: "v1"})
}

func putMasterLease(e *cluster.Env, renewed time.Time) {
	_, err := e.Client.CoordinationV1().Leases(e.Namespace).Create(e.Ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: api.LeaseName},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new("master"), LeaseDurationSeconds: new(int32(600)), RenewTime: &metav1.MicroTime{Time: renewed},
		},
	}, metav1.CreateOptions{})
	e.Must(err)
}

func hasMasterLease(e *cluster.Env) bool {
	_, err := e.Client.CoordinationV1().Leases(e.Namespace).Get(e.Ctx, api.LeaseName, metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		e.Must(err)
	}
	return err == nil
}

// freezeNode makes the API server refuse every change to one Node, until thaw is called.
func freezeNode(t *testing.T, e *cluster.Env, name string) (thaw func()) {
	e.Apply(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: frozen}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status], resourceNames: [` + name + `]}
  validations: [{expression: "false", message: frozen for the test}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: frozen}
spec: {policyName: frozen, validationActions: [Deny]}
`)
	await := func(frozen bool) {
		e.Eventually("the policy takes effect", func() error {
			_, err := e.Client.CoreV1().Nodes().Patch(e.Ctx, name, types.MergePatchType, []byte(`{"metadata":{"labels":{"probe":"1"}}}`),
				metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
			if (err != nil) != frozen {
				return errors.Join(errors.New("not yet"), err)
			}
			return nil
		})
	}
	remove := func() {
		admission, ctx := e.Client.AdmissionregistrationV1(), context.WithoutCancel(e.Ctx)
		for _, remove := range []func(context.Context, string, metav1.DeleteOptions) error{
			admission.ValidatingAdmissionPolicyBindings().Delete, admission.ValidatingAdmissionPolicies().Delete,
		} {
			if err := remove(ctx, "frozen", metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
				e.Must(err)
			}
		}
	}
	t.Cleanup(remove)
	await(true)
	return func() {
		remove()
		await(false)
	}
}

// expectCleanup runs the command, checks its exit code and that it says each text, and returns its output.
func expectCleanup(t *testing.T, e *cluster.Env, as *cluster.Identity, code int, flags string, texts ...string) string {
	t.Helper()
	result := e.Run(cluster.Command{Args: strings.Fields("cleanup " + flags), As: as, Stdin: "y\n"})
	output := result.Stdout + result.Stderr
	t.Logf("cleanup %s:\n%s", flags, output)
	if result.ExitCode != code {
		t.Fatalf("it exited %d, want %d", result.ExitCode, code)
	}
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("it did not say %q", text)
		}
	}
	return output
}

func expectAsBefore(t *testing.T, e *cluster.Env, nodes ...*corev1.Node) {
	t.Helper()
	for _, before := range nodes {
		diff := cmp.Diff(before, e.Node(before.Name), cmpopts.EquateEmpty(),
			cmpopts.IgnoreFields(metav1.ObjectMeta{}, "ResourceVersion", "ManagedFields"))
		if diff != "" {
			t.Errorf("Node %s (-before +after):\n%s", before.Name, diff)
		}
	}
}
