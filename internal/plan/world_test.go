package plan_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

const (
	grace    = 5 * time.Minute
	nodeName = "node"
	worker   = nodeName
)

// world is one node and its inputs. Only the Node carries anything from one plan to the next.
type world struct {
	t *testing.T
	plan.Settings
	plan.Input
	last     plan.Result
	revision uint64
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, Settings: plan.Settings{Namespace: "nfd", RemovalGrace: grace, MissingReportGrace: plan.Forever}}
	w.Now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	w.newNode("boot1", "machine1")
	return w
}

func (w *world) newNode(boot, machine string) {
	w.Node = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName, CreationTimestamp: metav1.NewTime(w.Now)}}
	w.Node.Status.NodeInfo = corev1.NodeSystemInfo{BootID: boot, SystemUUID: machine}
}

func pairs(text string) map[string]string {
	values := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		key, value, found := strings.Cut(pair, "=")
		if values[key] = value; !found {
			values[key] = "true"
		}
	}
	return values
}

// put writes a report, named "NAME" or "NAMESPACE/NAME", with labels such as "a b=2".
func (w *world) put(name, labels string) *plan.Report {
	w.delete(name)
	w.revision++
	r := &plan.Report{Revision: w.revision, Written: w.Now, Spec: nfd.NodeFeatureSpec{Features: *nfd.NewFeatures(), Labels: pairs(labels)}}
	r.Namespace, r.Name = split(name)
	w.Reports = append(w.Reports, r)
	return r
}

// publish writes the worker's report of this boot, from the labels of each of its inputs.
func (w *world) publish(inputs map[string]string) *plan.Report {
	r := w.put(worker, "")
	r.BootID, r.BootTime = w.Node.Status.NodeInfo.BootID, w.Node.CreationTimestamp.Add(-time.Minute)
	r.Provenance = api.Provenance{Labels: map[string]string{}, Files: map[string][]string{}, Unknown: map[string]string{}}
	local := map[string]string{}
	r.Spec.Features.Attributes[api.LocalFeature] = nfd.AttributeFeatureSet{Elements: local}
	for _, input := range slices.Sorted(maps.Keys(inputs)) {
		if inputs[input] == "?" {
			r.Provenance.Unknown[input] = "I/O error"
			continue
		}
		for key, value := range pairs(inputs[input]) {
			if earlier, found := r.Provenance.Labels[key]; found {
				r.Provenance.Override(earlier, key, r.Spec.Labels[key])
			}
			r.Spec.Labels[key], r.Provenance.Labels[key] = value, input
			if api.Covers(api.FeatureFiles, input) {
				r.Provenance.Files[input], local[key] = append(r.Provenance.Files[input], key), value
			}
		}
	}
	return r
}

func split(name string) (namespace, rest string) {
	if namespace, rest, found := strings.Cut(name, "/"); found {
		return namespace, rest
	}
	return "nfd", name
}

func (w *world) delete(name string) {
	namespace, name := split(name)
	w.Reports = slices.DeleteFunc(w.Reports, func(r *plan.Report) bool { return r.Namespace == namespace && r.Name == name })
}

// settle plans and writes, and checks that a second plan has nothing to add.
func (w *world) settle() {
	w.t.Helper()
	w.last = w.Plan(w.Input)
	w.Node = ledger.Applied(w.Node, w.last.Patches...)
	if again := w.Plan(w.Input); len(again.Patches) > 0 {
		w.t.Fatalf("the plan does not settle:\n%v\n%v", w.Node.Annotations, ledger.Applied(w.Node, again.Patches...).Annotations)
	}
}

// expect settles, and checks the node's labels, less the default prefix, and the reasons of its holds.
func (w *world) expect(labels string, reasons ...ledger.Reason) {
	w.t.Helper()
	w.settle()
	got := map[string]string{}
	for key, value := range w.Node.Labels {
		got[strings.TrimPrefix(key, ledger.DefaultPrefix)] = value
	}
	var held []ledger.Reason
	for _, hold := range w.last.Next.Holds {
		if len(hold.Keys) > 0 {
			held = append(held, hold.Reason)
		}
	}
	if !maps.Equal(got, pairs(labels)) || !slices.Equal(held, reasons) {
		w.t.Fatalf("got %v held for %v, want %v held for %v", got, held, pairs(labels), reasons)
	}
}

func (w *world) pass(duration time.Duration) { w.Now = w.Now.Add(duration) }

// inherit gives the node labels as NFD leaves them.
func (w *world) inherit(labels string) {
	w.Node.Labels = map[string]string{}
	for key, value := range pairs(labels) {
		w.Node.Labels[ledger.DefaultPrefix+key] = value
	}
	w.Node.Annotations = map[string]string{nfd.FeatureLabelsAnnotation: strings.Join(slices.Sorted(maps.Keys(pairs(labels))), ",")}
}
