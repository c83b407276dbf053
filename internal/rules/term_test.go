package rules

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTerms(t *testing.T) {
	for term, want := range map[string]State{
		"feature: cpu.cpuid":                         Match,
		"feature: CPU.CpuID":                         Match,
		"feature: Capital.Name":                      NoMatch,
		"feature: no.such":                           NoMatch,
		"feature: empty.list":                        Match,
		"feature: empty.list, matchExpressions: {}":  NoMatch,
		"feature: empty.flags, matchExpressions: {}": Match,
		"feature: pci.device, matchExpressions: {}":  Match,

		"feature: cpu.cpuid, matchExpressions: {avx: {op: Exists}}":                                   NoMatch,
		`feature: cpu.cpuid, matchExpressions: {"*": {op: Exists}}`:                                   NoMatch,
		`feature: cpu.cpuid, matchExpressions: {AVX: {op: Exists}, LEVEL: {op: Gt, value: ["2"]}}`:    Match,
		"feature: cpu.cpuid, matchExpressions: {core: {op: Exists}}":                                  Match,
		"feature: cpu.cpuid, matchExpressions: {core: {op: Exists}, AVX: {op: Exists}}":               NoMatch,
		"feature: cpu.cpuid, matchExpressions: {AVX: {op: DoesNotExist}, core: {op: DoesNotExist}}":   NoMatch,
		"feature: cpu.cpuid, matchExpressions: {BOTH: {op: Exists}, LEVEL: {op: DoesNotExist}}":       NoMatch,
		"feature: kernel.module, matchExpressions: {kvm: {op: Exists}, vfio: {op: Exists}}":           Match,
		`feature: kernel.version, matchExpressions: {major: {op: In, value: ["5"]}}`:                  NoMatch,
		"feature: pci.device, matchExpressions: {vendor: {op: In, value: [15b3]}}":                    Match,
		"feature: pci.device, matchExpressions: {vendor: {op: In, value: [10de]}, vfs: {op: Exists}}": NoMatch,

		// A failure on one instance fails the term, unless another expression rules that instance out.
		`feature: pci.device, matchExpressions: {vendor: {op: Gt, value: ["1"]}}`:                    Failed,
		`feature: pci.device, matchExpressions: {vendor: {op: Gt, value: ["1"]}, vfs: {op: Exists}}`: Match,
		`feature: kernel.version, matchExpressions: {full: {op: Gt, value: ["1"]}, z: {op: Exists}}`: NoMatch,

		"feature: cpu.cpuid, matchName: {op: In, value: [AVX]}":   Match,
		"feature: cpu.cpuid, matchName: {op: In, value: [LEVEL]}": Match,
		"feature: cpu.cpuid, matchName: {op: In, value: [core]}":  Match,
		"feature: cpu.cpuid, matchName: {op: DoesNotExist}":       NoMatch,
		"feature: empty.flags, matchName: {op: Exists}":           NoMatch,
		`feature: nodot, matchName: {op: Gt, value: ["0"]}`:       Match,
		`feature: cpu.cpuid, matchName: {op: Gt, value: ["0"]}`:   Failed,

		"feature: pci.device, matchName: {op: In, value: [vfs]}, matchExpressions: {vendor: {op: In, value: [10de]}}": Match,
		"feature: pci.device, matchName: {op: In, value: [z]}, matchExpressions: {}":                                  NoMatch,
		`feature: pci.device, matchName: {op: Gt, value: ["0"]}, matchExpressions: {z: {op: Exists}}`:                 NoMatch,
	} {
		wantState(t, term, server(t).Evaluate(compile(t, "matchFeatures: [{"+term+"}]")), want)
	}
}

func TestMatchedElements(t *testing.T) {
	for term, want := range map[string]string{
		"feature: cpu.cpuid": "null",
		"feature: cpu.cpuid, matchExpressions: {LEVEL: {op: Exists}, BOTH: {op: Exists}, AVX: {op: Exists}}": `
			[{Name: AVX}, {Name: BOTH}, {Name: BOTH, Value: "1"}, {Name: LEVEL, Value: "3"}]`,
		"feature: cpu.cpuid, matchExpressions: {z: {op: DoesNotExist}}":                     `[{Name: z}, {Name: z, Value: ""}, {core: "0"}]`,
		"feature: cpu.cpuid, matchExpressions: {A: {op: DoesNotExist}, core: {op: Exists}}": `[{core: "0"}]`,
		"feature: kernel.module, matchName: {op: Exists}":                                   "[{Name: kvm}, {Name: vfio}]",
		"feature: kernel.version, matchName: {op: In, value: [major]}":                      `[{Name: major, Value: "6"}]`,
		"feature: kernel.module, matchName: {op: Exists}, matchExpressions: {vfio: {op: Exists}}": `
			[{Name: vfio}, {Name: kvm}, {Name: vfio}]`,
		"feature: cpu.cpuid, matchName: {op: NotIn, value: [AVX]}": `
			[{Name: BOTH}, {Name: BOTH, Value: "1"}, {Name: LEVEL, Value: "3"}, {core: "0"}]`,
		`feature: pci.device, matchExpressions: {class: {op: In, value: ["0200"]}}`: `
			[{vendor: "8086", class: "0200", vfs: "8"}, {vendor: 15b3, class: "0200"}]`,
	} {
		var got hits
		compile(t, "matchFeatures: [{"+term+"}]").all[0].evaluate(server(t), &got)
		if diff := cmp.Diff(decode[hits](t, strings.TrimSpace(want)), got); diff != "" {
			t.Errorf("%s: -want +got\n%s", term, diff)
		}
	}
}
