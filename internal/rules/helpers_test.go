package rules

import (
	"strings"
	"testing"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
	"sigs.k8s.io/yaml"
)

type values = map[string]string

func decode[T any](t *testing.T, text string) (decoded T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &decoded); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return decoded
}

// compile takes the fields of a rule as the inside of a YAML flow mapping.
func compile(t *testing.T, fields string) *Rule {
	t.Helper()
	return Compile(decode[nfd.Rule](t, "{"+fields+"}"))
}

// server is a node with two reports, and features of every type.
func server(t *testing.T, gaps ...Gap) *Scope {
	t.Helper()
	return NewScope(decode[[]*nfd.Features](t, `
- flags:
    cpu.cpuid: {elements: {AVX: {}, BOTH: {}}}
    kernel.module: {elements: {kvm: {}}}
    empty.flags: {elements: {}}
    Capital.Name: {elements: {x: {}}}
  attributes:
    cpu.cpuid: {elements: {LEVEL: "3", BOTH: "1"}}
    kernel.version: {elements: {major: "5", full: 6.1.0-18-amd64, a.b: dotted}}
    nodot: {elements: {"1": x}}
  instances:
    pci.device: {elements: [{attributes: {vendor: "8086", class: "0200", vfs: "8"}}, {attributes: {vendor: 10de, class: "0302"}}]}
    empty.list: {elements: []}
    cpu.cpuid: {elements: [{attributes: {core: "0"}}]}
- flags:
    kernel.module: {elements: {kvm: {}, vfio: {}}}
  attributes:
    kernel.version: {elements: {major: "6"}}
  instances:
    pci.device: {elements: [{attributes: {vendor: 15b3, class: "0200"}}]}
`), gaps)
}

// gapIn makes some elements of a feature unknown, or all of it.
func gapIn(feature string, elements ...string) Gap {
	gap := Gap{Cause: strings.Join(append([]string{feature}, elements...), " "), Feature: func(name string) bool { return name == feature }}
	if len(elements) > 0 {
		gap.Element = func(name string, _ bool) bool { return strings.Contains(gap.Cause+" ", " "+name+" ") }
	}
	return gap
}

func wantState(t *testing.T, what any, got Outcome, want State) {
	t.Helper()
	if got.State != want || (got.Err != nil) != (want == Failed) || (len(got.Causes) > 0) != (want == Unknown) {
		t.Errorf("%v: got %s %+v, want %s", what, got.State, got, want)
	}
}
