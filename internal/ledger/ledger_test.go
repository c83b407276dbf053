package ledger_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

const (
	own    ledger.Instance = ""
	ns                     = ledger.DefaultPrefix
	record                 = "nfd.node.kubernetes.io/origins"
)

func key(kind ledger.Kind, name string) ledger.Key { return ledger.Key{Kind: kind, Name: name} }

func foreignNode() *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			UID: "uid", Labels: map[string]string{ns + "foreign": "x"}, Annotations: map[string]string{"note": "x"},
		},
		Spec:   corev1.NodeSpec{Taints: []corev1.Taint{{Key: "example.com/foreign", Effect: "NoSchedule"}}},
		Status: corev1.NodeStatus{Capacity: corev1.ResourceList{"cpu": resource.MustParse("2")}},
	}
}

func written(instance ledger.Instance, node *corev1.Node, next *ledger.Ledger) *corev1.Node {
	return ledger.Applied(node, instance.Patches(node, instance.Read(node), next)...)
}

func sample() *ledger.Ledger {
	rule := ledger.Rule("vendor", "gpu")
	return &ledger.Ledger{
		Entries: map[ledger.Key]ledger.Entry{
			key(ledger.Label, ns+"cpu-model.id"):          {Claim: ledger.Claim{Value: "85", Origin: ledger.WorkerInput("cpu.model")}},
			key(ledger.Label, "example.com/gpu"):          {Claim: ledger.Claim{Value: "true", Origin: ledger.Object("ns", "gfd")}, Overridden: []ledger.Claim{{Value: "old", Origin: ledger.Worker}}},
			key(ledger.Label, "bare"):                     {Claim: ledger.Claim{Value: "", Origin: ledger.Worker}},
			key(ledger.Annotation, ns+"note"):             {Claim: ledger.Claim{Value: "some text", Origin: rule}},
			key(ledger.Resource, "example.com/mem"):       {Claim: ledger.Claim{Value: "1Gi", Origin: rule}},
			key(ledger.Taint, "example.com/z:NoSchedule"): {Claim: ledger.Claim{Value: "v", Origin: rule}, Rank: 5},
			key(ledger.Taint, "example.com/a:NoExecute"):  {Claim: ledger.Claim{Origin: rule}, Rank: 6},
		},
		Inputs: map[ledger.Origin]ledger.Digest{ledger.Worker: "", ledger.Object("ns", "gfd"): ledger.DigestOf(slices.Values([]string{"vendor.gpu"}))},
		Holds: []ledger.Hold{{
			Reason: "NodeFeatureDeleted", Cause: ledger.Object("ns", "gfd"), Since: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
			Keys: []ledger.Key{key(ledger.Label, "example.com/gpu")},
		}},
		Machine: "m1", Seen: ledger.Revisions{Reports: 7},
	}
}

var sameLedger = cmp.Options{
	cmpopts.EquateEmpty(), cmpopts.IgnoreFields(ledger.Entry{}, "Rank"), cmpopts.IgnoreFields(ledger.Ledger{}, "Recorded"),
	cmpopts.SortSlices(ledger.Key.Compare),
}

// Later releases must read these annotations.
func TestStoredFormat(t *testing.T) {
	want := map[string]string{
		"note":                                  "x",
		"nfd.node.kubernetes.io/feature-labels": "bare,cpu-model.id,example.com/gpu",
		"nfd.node.kubernetes.io/feature-annotations": "note",
		"nfd.node.kubernetes.io/extended-resources":  "example.com/mem",
		"nfd.node.kubernetes.io/taints":              "example.com/z=v:NoSchedule,example.com/a:NoExecute",
		"nfd.node.kubernetes.io/holds":               "NodeFeatureDeleted (object:ns/gfd): label example.com/gpu held since 2026-01-02T03:04:05Z, without limit",
		record: `{"v":1,"sum":"7e37ef1f","machine":"m1","seen":{"reports":7},` +
			`"from":{"":{"worker":"0;"},"object:ns/":{"gfd":"2;T1C"},"rule:vendor/":{"gpu":"3-6"},"worker:":{"cpu.model":"1"}},` +
			`"values":{"0":"","1":"85","3":"some text","4":"1Gi"},"under":{"worker":{"2":"old"}},"bare":"0",` +
			`"holds":[{"reason":"NodeFeatureDeleted","cause":"object:ns/gfd","since":"2026-01-02T03:04:05Z","keys":"2"}]}`,
		ns + "note": "some text",
	}
	node := written(own, foreignNode(), sample())
	if diff := cmp.Diff(want, node.Annotations); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(sample(), own.Read(node), sameLedger); diff != "" {
		t.Error(diff)
	}
}

func TestWithoutASoundRecordTrackedKeysAreUnexplained(t *testing.T) {
	for name, damage := range map[string]func(*corev1.Node){
		"missing": func(n *corev1.Node) { delete(n.Annotations, record) },
		"garbage": func(n *corev1.Node) { n.Annotations[record] = "{" },
		"newer":   func(n *corev1.Node) { n.Annotations[record] = `{"v":2,"from":7}` },
		"out of range": func(n *corev1.Node) {
			n.Annotations[record] = strings.Replace(n.Annotations[record], `"bare":"0"`, `"bare":"99"`, 1)
		},
		"NFD ran":     func(n *corev1.Node) { n.Annotations["nfd.node.kubernetes.io/feature-labels"] = "cpu-model.id" },
		"copied Node": func(n *corev1.Node) { n.UID = "other" },
	} {
		node := written(own, foreignNode(), sample())
		damage(node)
		got := own.Read(node)
		entry := got.Entries[key(ledger.Label, ns+"cpu-model.id")]
		if got.Recorded || len(got.Holds) > 0 || entry.Origin != ledger.Unexplained || entry.Value != "85" || (got.Damage == nil) != (name == "missing") {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func randomLedger(random *rand.Rand) *ledger.Ledger {
	l := &ledger.Ledger{Entries: map[ledger.Key]ledger.Entry{}, Inputs: map[ledger.Origin]ledger.Digest{ledger.Worker: ""}}
	origins := []ledger.Origin{ledger.Worker, ledger.Unexplained, ledger.WorkerInput("features.d/a;b"), ledger.Rule("o", "a/b:c"), ledger.Rule("o", "")}
	for range random.IntN(12) {
		k := key(ledger.Kind(random.IntN(4)), []string{ns + "a", "a", ns + "b", "example.com/a"}[random.IntN(4)])
		if k.Kind == ledger.Taint {
			k.Name += ":NoSchedule"
		}
		l.Entries[k] = ledger.Entry{Claim: ledger.Claim{Value: fmt.Sprint(random.IntN(2)), Origin: origins[random.IntN(len(origins))]}}
	}
	return l
}

func TestAnyLedgerCanFollowAnyOther(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	node := foreignNode()
	for range 500 {
		next := randomLedger(random)
		patches := own.Patches(node, own.Read(node), next)
		// Wherever a crash falls, everything that was put on the node can still be found and erased.
		for done := range len(patches) + 1 {
			crashed := ledger.Applied(node, patches[:done]...)
			if diff := cmp.Diff(foreignNode(), ledger.Applied(crashed, own.Erase(crashed)...)); diff != "" {
				t.Fatalf("after %d of %d writes: %s", done, len(patches), diff)
			}
		}
		node = ledger.Applied(node, patches...)
		if diff := cmp.Diff(next, own.Read(node), sameLedger); diff != "" {
			t.Fatal(diff)
		}
		next.Seen.Reports++
		if again := own.Patches(node, own.Read(node), next); len(again) > 0 {
			t.Fatalf("it does not settle: %+v", again)
		}
	}
}

func TestAnInstanceLeavesWhatAnotherTracks(t *testing.T) {
	const other ledger.Instance = "other"
	theirs := written(other, foreignNode(), sample())
	both := written(own, theirs, sample())
	if diff := cmp.Diff(theirs, ledger.Applied(both, own.Erase(both)...)); diff != "" {
		t.Error(diff)
	}
}

func TestTheRecordIsCompact(t *testing.T) {
	l := &ledger.Ledger{Entries: map[ledger.Key]ledger.Entry{}, Inputs: map[ledger.Origin]ledger.Digest{ledger.Worker: ""}, Machine: "0123abcd"}
	for i := range 70 {
		feature := []string{"cpu.model", "kernel.version", "system.osrelease", "pci.device", "cpu.cpuid"}[min(i/4, 4)]
		value := map[bool]string{true: "6.1.0", false: "true"}[i < 12]
		l.Entries[key(ledger.Label, fmt.Sprint(ns, feature, i))] = ledger.Entry{Claim: ledger.Claim{Value: value, Origin: ledger.WorkerInput(feature)}}
	}
	for i := range 30 {
		rule, label := ledger.Rule(fmt.Sprint("vendor-device-rules-", i/10), fmt.Sprint("vendor.dev", i)), fmt.Sprint("example.com/dev", i)
		l.Entries[key(ledger.Label, label)] = ledger.Entry{Claim: ledger.Claim{Value: "true", Origin: rule}}
		l.Inputs[rule] = ledger.DigestOf(maps.Keys(map[string]bool{label: true}))
	}
	size := len(written(own, foreignNode(), l).Annotations[record])
	if t.Logf("100 labels and 30 rules: %d bytes", size); size > 1200 {
		t.Error("want about 1 KiB")
	}
}
