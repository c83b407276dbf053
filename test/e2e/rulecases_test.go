package e2e

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const ruleCases = "../../../shared/rule-cases/"

// outputs is what a master has put on a node.
type outputs struct {
	Labels, Annotations labels
	ExtendedResources   corev1.ResourceList
	Taints              []string
}

func outputsOf(node *corev1.Node) outputs {
	got := outputs{Labels: maps.Clone(node.Labels), Annotations: maps.Clone(node.Annotations), ExtendedResources: node.Status.Capacity}
	delete(got.Labels, corev1.LabelHostname)
	maps.DeleteFunc(got.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, "nfd.node.kubernetes.io/") })
	for _, taint := range node.Spec.Taints {
		if taint.Key != corev1.TaintNodeNotReady {
			got.Taints = append(got.Taints, taint.ToString())
		}
	}
	slices.Sort(got.Taints)
	return got
}

func TestTheMasterReproducesNFDOnTheRuleCases(t *testing.T) {
	text, err := os.ReadFile(ruleCases + "objects.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the third-party rule cases are not in ../shared")
	}
	e := shared.Use(t)
	e.Must(err)
	var objects struct{ Items []json.RawMessage }
	e.Must(json.Unmarshal(text, &objects))
	var expected map[string]outputs
	text, err = os.ReadFile(ruleCases + "expected.json")
	e.Must(errors.Join(err, json.Unmarshal(text, &expected)))

	e.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: nfd}}`)
	for _, object := range objects.Items {
		e.Apply(string(object))
	}
	command := cluster.Command{Args: []string{"master", "-enable-taints"}, Env: []string{"KUBERNETES_NAMESPACE=nfd"}}
	first := e.Start(command).WaitReady()
	waitForMetric(e, first, float64(len(expected)), "nfd_master_node_updates_total")
	for name, want := range expected {
		// Every node comes with these, and must keep them.
		want.Annotations["example.com/keep"], want.ExtendedResources[corev1.ResourceCPU] = "x", resource.MustParse("1")
		slices.Sort(want.Taints)
		if diff := cmp.Diff(want, outputsOf(e.Node(name)), cmpopts.EquateEmpty(), cmp.Comparer(resource.Quantity.Equal)); diff != "" {
			t.Errorf("%s (-NFD +Holdfast):\n%s", name, diff)
		}
	}
	first.Stop()

	second := e.Start(command).WaitReady()
	waitForMetric(e, second, float64(len(expected)), "nfd_master_node_update_requests_total")
	if updates, _ := second.Metrics().Sum("nfd_master_node_updates_total"); updates > 0 || len(expected) != 24 {
		t.Errorf("a second master changed %v of %d nodes", updates, len(expected))
	}
}
