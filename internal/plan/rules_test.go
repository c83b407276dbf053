package plan_test

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

// apply creates or replaces a NodeFeatureRule. Each rule is a YAML mapping without its braces.
func (w *world) apply(name string, rules ...string) {
	w.t.Helper()
	object := &nfd.NodeFeatureRule{}
	object.Name = name
	if err := yaml.UnmarshalStrict([]byte("[{"+strings.Join(strings.Fields(strings.Join(rules, "}, {")), " ")+"}]"), &object.Spec.Rules); err != nil {
		w.t.Fatal(err)
	}
	w.deleteRules(name)
	w.RuleSets = append(w.RuleSets, plan.NewRuleSet(object, nil))
	slices.SortFunc(w.RuleSets, func(a, b *plan.RuleSet) int { return cmp.Compare(a.Name, b.Name) })
}

func (w *world) deleteRules(name string) {
	w.RuleSets = slices.DeleteFunc(w.RuleSets, func(set *plan.RuleSet) bool { return set.Name == name })
}

// when returns a matcher of one expression, such as when("pci.ids", "gpu", "Exists").
func when(feature, element, op string) string {
	return fmt.Sprintf("matchFeatures: [{feature: %s, matchExpressions: {%s: {op: %s}}}]", feature, element, op)
}

// labelIf returns a rule that is named after its one label.
func labelIf(name, matcher string) string {
	return fmt.Sprintf(`name: %s, labels: {%[1]s: "true"}, %s`, name, matcher)
}

const badRegexp = `InRegexp, value: ["("]`

func with(r *plan.Report, feature, attributes string) *plan.Report {
	r.Spec.Features.Attributes[feature] = nfd.NewAttributeFeatures(pairs(attributes))
	return r
}

func TestRulesOnUnknownFeaturesHoldAndNeverMatch(t *testing.T) {
	w := newWorld(t)
	w.apply("a", labelIf("gpu", when("pci.ids", "gpu", "Exists")), labelIf("usb", when("usb.ids", "camera", "Exists")))
	w.apply("b", labelIf("nogpu", when("rule.matched", "gpu", "DoesNotExist")), labelIf("both", when("rule.matched", "gpu", "IsTrue")))
	w.expect("")
	with(with(w.publish(nil), "pci.ids", "gpu"), "usb.ids", "camera")
	w.expect("gpu both usb")
	w.delete(worker)
	w.expect("gpu both usb", plan.ReportMissing)
	with(w.publish(inputs{"pci.ids": "?"}), "usb.ids", "")
	w.expect("gpu both", plan.InputUnknown)
	with(w.publish(nil), "pci.ids", "")
	w.expect("nogpu")
}

func TestAnInvalidRuleHoldsOnlyWhatDependsOnIt(t *testing.T) {
	w := newWorld(t)
	with(w.publish(nil), "pci.ids", "gpu nic")
	nic := labelIf("nic", when("pci.ids", "nic", "Exists"))
	w.apply("a", `name: v, vars: {v: "1"}, `+when("pci.ids", "gpu", "Exists"), labelIf("gpu", when("pci.ids", "gpu", "Exists")), nic)
	w.apply("b", labelIf("after", when("rule.matched", "v", "Exists")), labelIf("never", when("rule.matched", "v", "DoesNotExist")))
	w.expect("gpu nic after")

	w.apply("a", `name: v, vars: {v: "1"}, `+when("pci.ids", "gpu", badRegexp), `name: renamed, labels: {gpu: "2"}, `+when("pci.ids", "gpu", badRegexp), nic)
	w.expect("gpu nic after", plan.RuleFailed, plan.RuleFailed)
	w.pass(year)
	with(w.publish(nil), "pci.ids", "gpu")
	w.expect("gpu after", plan.RuleFailed, plan.RuleFailed)
	w.apply("a", nic)
	w.expect("never")
}

func TestARuleThatFailsOnANodeOrHasABadValueIsHeld(t *testing.T) {
	w := newWorld(t)
	w.apply("a", labelIf("big", when("memory.size", "gb", `Gt, value: ["1"]`)), `name: r, labels: {size: "@memory.size.gb", other: "1"}`)
	with(w.publish(nil), "memory.size", "gb=2")
	w.expect("big size=2 other=1")
	with(w.publish(nil), "memory.size", "gb=a!")
	if w.expect("big other=1", plan.RuleFailed); len(w.last.Failures) != 1 {
		t.Errorf("failures: %v", w.last.Failures)
	}
	with(w.publish(nil), "memory.size", "gb=2")
	w.settle()
	w.publish(inputs{"memory.size": "?"})
	w.expect("big size=2 other=1", plan.InputUnknown)
	w.publish(nil)
	w.expect("other=1")
	w.apply("a", `name: r, labels: {other: "1 "}`)
	w.expect("other=1", plan.RuleFailed)
}

func TestADeletedRuleGetsItsGraceAndKeepsItsPlace(t *testing.T) {
	w := newWorld(t)
	w.publish(inputs{"pci.device": "x=worker"})
	w.apply("a", `name: r, labels: {x: rule}, vars: {v: "1"}`)
	w.apply("b", labelIf("after", when("rule.matched", "v", "Exists")), labelIf("without", when("rule.matched", "v", "DoesNotExist")))
	w.expect("x=rule after")
	w.deleteRules("a")
	w.RuleCRD.Missing = true
	w.expect("x=rule after", plan.CRDMissing)
	w.pass(year)
	w.RuleCRD.Missing = false
	w.expect("x=rule after", plan.RuleDeleted)
	w.pass(grace)
	w.expect("x=worker without")
}

func TestRulesOnAVanishedInputAreHeldNarrowly(t *testing.T) {
	w := newWorld(t)
	w.apply("r", labelIf("on-a", when("local.feature", "a", "Exists")), labelIf("on-b", when("local.feature", "b", "Exists")),
		labelIf("on-vendor", when("vendor.gpu", "x", "Exists")), labelIf("not-a", when("local.feature", "a", "DoesNotExist")))
	w.publish(inputs{"features.d/1": "a", "features.d/2": "b c"})
	with(w.put("vendor", ""), "vendor.gpu", "x")
	w.expect("a b c on-a on-b on-vendor")
	w.delete("vendor")
	w.publish(inputs{"features.d/2": "c"})
	w.expect("a c on-a on-vendor", plan.ObjectDeleted, plan.FileVanished)
	w.pass(grace)
	w.expect("c not-a")
}

func TestACustomRuleIsHeldWithTheFileThatItRead(t *testing.T) {
	w := newWorld(t)
	w.publish(inputs{"features.d/1": "a", "custom/r": "derived"}).Provenance.Uses = map[string][]string{"custom/r": {"features.d/1"}}
	w.expect("a derived")
	w.publish(nil)
	w.expect("a derived", plan.FileVanished)
	w.pass(grace)
	w.expect("")
}

func TestEveryKindOfOutputSettles(t *testing.T) {
	w := newWorld(t)
	w.StartupTaint = "example.com/new"
	foreign := corev1.Taint{Key: "example.com/foreign", Effect: "NoExecute"}
	w.Node.Spec.Taints = []corev1.Taint{{Key: w.StartupTaint, Effect: "NoSchedule"}, foreign}
	w.apply("r", `name: r, labels: {ok: "1", "bad key": "1"}, annotations: {note: "a b", kubernetes.io/x: "1"},
		extendedResources: {mem: 1Gi, half: 0.5Ki, example.com/n: "1000", example.com/part: "0.5", negative: "-1", huge: 1e999999999},
		taints: [{key: example.com/t, value: "1", effect: NoSchedule}, {key: example.com/t, value: "2", effect: NoSchedule},
			{key: bare, effect: NoSchedule}, {key: example.com/e, effect: Never}, {key: example.com/v, value: "a,b", effect: NoSchedule}]`)
	if w.expect("ok=1"); len(w.last.Rejected) != 8 || len(w.Node.Spec.Taints) != 3 || len(w.Node.Status.Capacity) != 3 {
		t.Errorf("rejected %v, leaving %+v", w.last.Rejected, w.Node)
	}
	if got := w.Node.Annotations[nfd.NodeTaintsAnnotation]; got != "example.com/t=2:NoSchedule" {
		t.Errorf("tracked taints: %s", got)
	}

	w.publish(inputs{"pci.device": "gpu"}).BootID = "old"
	if w.expect("ok=1"); len(w.Node.Spec.Taints) != 3 {
		t.Error("a report from another boot lifted the startup taint")
	}
	w.publish(inputs{"pci.device": "gpu"})
	w.Disabled = []ledger.Kind{ledger.Taint}
	first := ledger.Applied(w.Node, w.Plan(w.Input).Patches[0])
	if !slices.Equal(first.Spec.Taints, []corev1.Taint{foreign}) || first.Labels[ledger.DefaultPrefix+"gpu"] == "" {
		t.Errorf("after one write: %+v", first)
	}
}

func TestARuleThatMatchesNothingWritesNothing(t *testing.T) {
	w := newWorld(t)
	w.publish(inputs{"pci.device": "gpu"})
	w.apply("a", `name: r, vars: {v: "1"}`)
	w.settle()
	w.apply("b", labelIf("x", when("rule.matched", "v", "DoesNotExist")), labelIf("y", when("pci.ids", "a", badRegexp)))
	if w.settle(); len(w.last.Patches) > 0 {
		t.Errorf("got %+v", w.last.Patches)
	}
}

func TestABrokenRuleDoesNotKeepAnInheritedLabelOfUnpluggedHardware(t *testing.T) {
	w := newWorld(t)
	w.inherit("gpu kernel=1 from-rule")
	w.apply("a", labelIf("from-rule", when("pci.ids", "gpu", badRegexp)))
	w.publish(inputs{"pci.device": "gpu", "kernel.version": "kernel=1"})
	w.expect("gpu kernel=1 from-rule", plan.RuleFailed)
	w.publish(inputs{"kernel.version": "kernel=2"})
	w.expect("kernel=2 from-rule", plan.RuleFailed)
}

func TestARuleThatMovesWhileItCannotBeRunKeepsItsKeys(t *testing.T) {
	w := newWorld(t)
	rule := labelIf("gpu", when("pci.ids", "gpu", "Exists"))
	with(w.publish(nil), "pci.ids", "gpu")
	w.apply("one", rule)
	w.expect("gpu")
	w.delete(worker)
	w.apply("one", "name: empty")
	w.apply("two", rule)
	w.expect("gpu", plan.ReportMissing)
	w.deleteRules("two")
	w.apply("three", rule)
	w.settle()
	w.pass(year)
	w.expect("gpu", plan.ReportMissing)
	w.publish(nil)
	w.expect("")
}

func TestATemplateThatCannotRunWithholdsOnlyNamesThatItCouldMake(t *testing.T) {
	w := newWorld(t)
	with(w.publish(inputs{"usb.ids": "?"}), "pci.ids", "gpu")
	w.apply("a", `name: plain, vars: {v: "1"}`,
		`name: typo, varsTemplate: 'ok={{range .pci.ids}}{{.Valu}}{{end}}', `+when("pci.ids", "gpu", "Exists"),
		`name: unknown, varsTemplate: 'usb-{{len .usb.ids}}=1', `+when("usb.ids", "x", "Exists"),
		labelIf("on-v", when("rule.matched", "v", "Exists")), labelIf("no-w", when("rule.matched", "w", "DoesNotExist")),
		labelIf("not-ok", when("rule.matched", "ok", "DoesNotExist")), labelIf("no-usb", when("rule.matched", "usb-1", "DoesNotExist")))
	w.expect("on-v no-w")
}

func TestAMissingThirdPartyAddsNoNoExecuteTaintEvenWithoutARecord(t *testing.T) {
	for name, forget := range map[string]func(*world){
		"record lost": func(w *world) { w.delete("vendor"); w.Node.Annotations["nfd.node.kubernetes.io/origins"] = `{"v":2}` },
		"new Node":    func(w *world) { w.pass(year); w.newNode("boot2", "machine1"); w.publish(nil) },
	} {
		w := newWorld(t)
		w.publish(nil)
		with(w.put("vendor", ""), "vendor.gpu", "x")
		w.apply("r", labelIf("gpu", when("vendor.gpu", "x", "Exists")),
			`name: evict, taints: [{key: example.com/t, effect: NoExecute}], `+when("rule.matched", "gpu", "DoesNotExist"))
		w.expect("gpu")
		forget(w)
		if w.settle(); len(w.Node.Spec.Taints) > 0 {
			t.Errorf("%s: the node is tainted", name)
		}
		w.delete("vendor")
		w.pass(grace)
		if w.expect(""); len(w.Node.Spec.Taints) != 1 {
			t.Errorf("%s: the taint does not come when the input is absent", name)
		}
	}
}

func TestAProtectedAnnotationIsRestoredNotHeldAsEdited(t *testing.T) {
	w := newWorld(t)
	w.Protected = regexp.MustCompile("example.com/")
	w.apply("r", `name: r, annotations: {example.com/note: right}`)
	w.settle()
	w.Node.Annotations["example.com/note"] = "edited"
	if w.expect(""); w.Node.Annotations["example.com/note"] != "right" {
		t.Errorf("got %v", w.Node.Annotations)
	}
}
