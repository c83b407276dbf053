package custom_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/custom"
)

func node() *nfd.Features {
	f := nfd.NewFeatures()
	f.Flags["kernel.loadedmodule"] = nfd.NewFlagFeatures("kvm", "ib_uverbs", "rdma_ucm")
	f.Flags["cpu.cpuid"] = nfd.NewFlagFeatures("AVX", "VMX")
	for name, elements := range map[string]map[string]string{
		"kernel.version": {"major": "6", "full": "6.1.0-18-amd64"},
		"kernel.config":  {"KVM": "m", "X86": "y", "HZ": "250"},
		"system.name":    {"nodename": "rack1-a"},
		api.LocalLabel:   {"driver": "550", "zone": "a"},
	} {
		f.Attributes[name] = nfd.NewAttributeFeatures(elements)
	}
	f.Instances["pci.device"] = nfd.NewInstanceFeatures(
		nfd.InstanceFeature{Attributes: map[string]string{"class": "0300", "vendor": "8086", "device": "1e10"}},
		nfd.InstanceFeature{Attributes: map[string]string{"class": "0200", "vendor": "14e4"}})
	f.Instances["usb.device"] = nfd.NewInstanceFeatures(
		nfd.InstanceFeature{Attributes: map[string]string{"class": "0e", "vendor": "0658"}},
		nfd.InstanceFeature{Attributes: map[string]string{"class": "03"}})
	return f
}

// run returns the outputs of a file's rules by name, and its warnings.
func run(t *testing.T, text string, p api.Provenance) (map[string]custom.Output, string) {
	t.Helper()
	file, err := custom.Parse("f", []byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	r, outputs := custom.NewRun(node(), p), map[string]custom.Output{}
	r.Evaluate("f", file.Rules)
	for _, output := range r.Outputs() {
		if name, isRule := strings.CutPrefix(output.Input, "f/"); isRule {
			outputs[name] = output
		}
	}
	return outputs, strings.Join(custom.Warnings(file.Rules), "\n")
}

func rule(name, feature, expressions string) string {
	return fmt.Sprintf("- {name: %s, labels: {%[1]s: 1}, matchFeatures: [{feature: %s, matchExpressions: %s}]}\n", name, feature, expressions)
}

func TestExpressions(t *testing.T) {
	for _, c := range []struct{ feature, matches, misses string }{
		{"pci.device", "{class: 0300}", "{class: 300}"},
		{"pci.device", "{device: [1e10, 2]}", "{device: [1e1]}"},
		{"pci.device", "[class=0300, vendor = 8086]", "[class=0300, vendor=14e4]"},
		{"usb.device", "{class: {op: In, value: 03}}", "{class: {op: In, value: 3}}"},
		{"usb.device", "{class: {op: In, value: [0e]}}", "{class: {op: NotIn, value: [0e, 03]}}"},
		{"cpu.cpuid", "{AVX: }", "{SVE: }"},
		{"cpu.cpuid", "[AVX, VMX]", "[AVX, SVE]"},
		{"cpu.cpuid", "{SVE: {}}", "{SVE: {op: Exists, value: }}"},
		{"kernel.config", "{X86: y}", "{X86: true}"},
		{"kernel.version", "{major: {op: Ge, value: 6}}", "{major: {op: Le, value: 5}}"},
		{"kernel.version", "{full: {op: GeLe, value: [5.10, 6.1], type: version}}", "{full: {op: Ge, value: 6.10, type: version}}"},
		{"rule.matched", "{rdma.available: true}", "[rdma.capable]"},
	} {
		got, warnings := run(t, rule("a", c.feature, c.matches)+rule("b", c.feature, c.misses), api.Provenance{})
		if got["a"].Labels["a"] != "1" || got["b"].Labels != nil || got["b"].Fault != nil || warnings != "" {
			t.Errorf("%v: %+v %s", c, got, warnings)
		}
	}
}

func TestMatchOnIsTranslated(t *testing.T) {
	for matches, misses := range map[string]string{
		"{pciId: {class: [0300], vendor: [10de, 8086]}}": "{pciId: {class: [0300], vendor: [14e4]}}",
		"{usbId: {vendor: 0658}}":                        "{usbId: {vendor: [1a6e]}}",
		"{loadedKMod: [kvm, rdma_ucm]}":                  "{loadedKMod: [kvm, nvidia]}",
		"{cpuId: [SVE]}, {cpuId: [VMX]}":                 "{cpuId: [SVE], loadedKMod: [kvm]}",
		"{kConfig: [KVM, X86, HZ=250]}":                  "{kConfig: [HZ]}",
		"{nodename: [rack2, rack1-.*]}":                  "{nodename: [rack2]}",
	} {
		got, warnings := run(t, fmt.Sprintf("- {name: a, matchOn: [%s]}\n- {name: x.io/b, value: 03, matchOn: [%[1]s]}\n- {name: c, matchOn: [%s]}", matches, misses), api.Provenance{})
		if got["a"].Labels["feature.node.kubernetes.io/custom-a"] != "true" || got["x.io%2Fb"].Labels["x.io/b"] != "03" ||
			got["c"].Labels != nil || got["c"].Fault != nil || !strings.Contains(warnings, `f:3: [2]: rule "c" is applied, but matchOn is retired: use`) {
			t.Errorf("%s: %+v %s", matches, got, warnings)
		}
	}
}

func TestAnUnclearRuleFailsAlone(t *testing.T) {
	const term = "labels: {a: 1}, matchFeatures: [{feature: cpu.cpuid, %s}]"
	for keys, want := range map[string]string{
		"labels: {a: 1}, matchFeature: []":                          `f:1: [0].matchFeature: unknown key; did you mean "matchFeatures"?`,
		"lables: {a: 1}":                                            `did you mean "labels"?`,
		"labels: {a: 1}, matchAny: [{feature: x.y}]":                "matchAny[0].feature: unknown key",
		"labels: {a: 1}, matchAny: [], matchAny: []":                "also set on line 1",
		fmt.Sprintf(term, "matchExpression: [SVE]"):                 `did you mean "matchExpressions"?`,
		fmt.Sprintf(term, "matchExpressions: {SVE: {opp: Exists}}"): "SVE.opp: unknown key",
		fmt.Sprintf(term, "matchExpressions: {AVX: 1, AVX: }"):      "AVX: also set",
		fmt.Sprintf(term, "matchExpressions: [AVX=1, AVX]"):         "listed twice",
		fmt.Sprintf(term, "matchName: {op: In, values: [AVX]}"):     `did you mean "value"?`,
		"value: x":                "value: retired key; use labels",
		"matchOn: ":               "no conditions; matchOn is retired",
		"matchOn: [{}]":           "no conditions",
		"matchOn: {cpuId: [AVX]}": "expected a list",
		"matchOn: [{pciId: }]":    "pciId: it is empty",
		"matchOn: [{cpuId: [AVX], loadedKMod: []}]": "loadedKMod: it is empty",
		"matchOn: [{pciId: {vendor: []}}]":          "at least one value",
		"matchOn: [{pciId: {vendr: [1]}}]":          `did you mean "vendor"?`,
		"matchOn: [{cpuId: [AVX], kmod: [x]}]":      "kmod: unknown key",
		"matchOn: [{nodename: ['']}]":               "every node",
		"matchOn: [{nodename: ['(']}]":              "missing closing",
		"labels: {a: 1}, matchOn: [{cpuId: [SVE]}]": "only with name and value",
	} {
		got, warnings := run(t, "- {name: a, "+keys+"}\n"+rule("b", "cpu.cpuid", "[AVX]"), api.Provenance{})
		if got["a"].Labels != nil || got["a"].Fault == nil || got["b"].Labels == nil ||
			!strings.Contains(warnings, want) || !strings.Contains(warnings, `rule "a" is skipped`) {
			t.Errorf("%s: %+v %s", keys, got, warnings)
		}
	}
}

func TestErrorsNameFileLineAndCause(t *testing.T) {
	const start = "- name: a\n  matchFeatures:\n  - feature: a.b\n    matchExpressions:\n      fine: 1\n      x.y: "
	for text, want := range map[string]string{
		start + "{op: Like}":                `f:6: [0].matchFeatures[0].matchExpressions.x.y: rule "a": unknown operator "Like"`,
		start + "{op: Gt, value: 1x}":       `"1x" is not an integer`,
		start + "[[1]]":                     "f:6: [0].matchFeatures[0].matchExpressions.x.y[0]: expected a string, found a list",
		"- name: a\n  labelsTemplate: '{{'": `f:2: [0].labelsTemplate: rule "a"`,
		"name: a":                           "f:1: expected a list, found a map",
	} {
		if _, err := config.Parse(new(custom.Config), "f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
	if _, err := custom.Parse("f", []byte("- names: a")); err == nil {
		t.Error("a rule whose name is misspelt would lose its labels")
	}
}

func TestWhatDependsOnTheUnknownIsUnknown(t *testing.T) {
	const missing = "{%s: {op: DoesNotExist}}"
	got, _ := run(t, strings.Join([]string{
		rule("gpu", "pci.device", "{class: 0300}"),
		rule("gpu", "rule.matched", fmt.Sprintf(missing, "gpu")),
		rule("nordma", "rule.matched", fmt.Sprintf(missing, "rdma.capable")),
		rule("known", "local.label", "[driver]"),
		rule("nofile", "local.label", fmt.Sprintf(missing, "other")),
		rule("fails", "system.name", "{nodename: {op: Gt, value: 1}}"),
		rule("invalid", "system.name", "{nodename: {op: Gt}}"),
		rule("after", "rule.matched", fmt.Sprintf(missing, "fails")),
		rule("apart", "rule.matched", fmt.Sprintf(missing, "other")),
		"- {name: at, labels: {x: 1, at: '@memory.numa.is_numa'}}",
	}, ""), api.Provenance{Unknown: map[string]string{"pci.device": "", "memory.numa": "", "features.d/x": ""}})
	for name, want := range map[string]string{
		"gpu": "unknown: pci.device", "gpu#2": "unknown: pci.device", "nordma": "unknown: pci.device", "known": "<nil>", "nofile": "features.d/x",
		"fails": `"rack1-a" is not an integer`, "invalid": "takes one value", "after": "f/fails", "apart": "<nil>", "at": "memory.numa",
	} {
		if output := got[name]; !strings.Contains(fmt.Sprint(output.Fault), want) || (output.Labels == nil) == (output.Fault == nil) {
			t.Errorf("%s: got %+v, want %s", name, output, want)
		}
	}
}

func TestReferencesAndTheFilesBehindALabel(t *testing.T) {
	got, _ := run(t, strings.Join([]string{
		rule("direct", "local.label", "[driver]"),
		rule("back", "rule.matched", "[direct]"),
		rule("further", "rule.matched", "[back]"),
		rule("miss", "local.label", "{zone: b}"),
		rule("negated", "rule.matched", "{miss: {op: DoesNotExist}}"),
		rule("none", "cpu.cpuid", "[AVX]"),
		"- {name: at, labels: {zone: '@local.label.zone', back: '@rule.matched.direct', gone: '@a.b.c'}}",
	}, ""), api.Provenance{Files: map[string][]string{"gpu": {"driver"}, "site": {"zone"}}})
	uses := map[string][]string{}
	for name, output := range got {
		uses[name] = output.Uses
	}
	want := map[string][]string{"direct": {"gpu"}, "back": {"gpu"}, "further": {"gpu"}, "miss": nil, "negated": {"site"}, "none": nil, "at": {"gpu", "site"}}
	if diff := cmp.Diff(want, uses); diff != "" {
		t.Error(diff)
	}
	if at := got["at"]; !maps.Equal(at.Labels, map[string]string{"zone": "a", "back": "1"}) || at.Dropped["gone"] == "" {
		t.Errorf("%+v", at)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(rule("a", "pci.device", "{class: [0300], vendor: {op: Gt, value: 1}, x: }") + rule("a", "rule.matched", "[a=1, b]"))
	f.Add("- {name: a, value: b, matchOn: [{pciId: {class: [03]}, kConfig: [X=1], nodename: [a]}]}")
	f.Add("- &a {labels: {a: '@kernel.version.major'}, matchAny: [{matchFeatures: [{feature: a, matchName: b}]}]}\n- *a\n-\n")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := custom.Parse("f", []byte(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "f:") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		r := custom.NewRun(node(), api.Provenance{})
		r.Evaluate("f", file.Rules)
		var inputs []string
		for _, output := range r.Outputs() {
			if output.Fault != nil && len(output.Labels) > 0 || slices.Contains(inputs, output.Input) {
				t.Errorf("%+v after %v", output, inputs)
			}
			inputs = append(inputs, output.Input)
		}
	})
}
