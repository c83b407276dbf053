package rules

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// terms spells out the terms that the tables name in capitals.
var terms = strings.NewReplacer(
	"YES", "{feature: cpu.cpuid}",
	"NO", "{feature: no.such}",
	"FAILS", `{feature: kernel.version, matchExpressions: {full: {op: Gt, value: ["1"]}}}`,
	"GAP", "{feature: usb.device}",
	"INTEL", `{feature: pci.device, matchExpressions: {vendor: {op: In, value: ["8086"]}}}`,
	"NVIDIA", "{feature: pci.device, matchExpressions: {vendor: {op: In, value: [10de]}}}",
)

func TestAllAndAny(t *testing.T) {
	for _, c := range []struct {
		all           string
		any           []string
		want, withAll State // withAll is the state when a template makes every entry count.
	}{
		{"", nil, Match, Match},
		{"YES, YES", nil, Match, Match},
		{"YES, NO", nil, NoMatch, NoMatch},
		{"YES, FAILS", nil, Failed, Failed},
		{"FAILS, NO", nil, NoMatch, NoMatch},
		{"GAP, YES", nil, Unknown, Unknown},
		{"GAP, NO", nil, NoMatch, NoMatch},
		{"FAILS, GAP", nil, Unknown, Unknown},
		{"", []string{""}, Match, Match},
		{"", []string{"NO", "YES"}, Match, Match},
		{"", []string{"NO", "YES, NO"}, NoMatch, NoMatch},
		{"", []string{"YES", "FAILS"}, Match, Failed},
		{"", []string{"FAILS", "YES"}, Failed, Failed},
		{"", []string{"GAP", "NO"}, Unknown, Unknown},
		{"", []string{"GAP", "YES"}, Match, Unknown},
		{"YES", []string{"NO"}, NoMatch, NoMatch},
		{"NO", []string{"YES"}, NoMatch, NoMatch},
		{"NO", []string{"FAILS"}, NoMatch, NoMatch},
	} {
		fields := "matchFeatures: [" + c.all + "], matchAny: ["
		for _, entry := range c.any {
			fields += "{matchFeatures: [" + entry + "]},"
		}
		for rest, want := range map[string]State{"]": c.want, "], varsTemplate: a=b": c.withAll} {
			wantState(t, fields+rest, server(t, gapIn("usb.device")).Evaluate(compile(t, terms.Replace(fields+rest))), want)
		}
	}
}

func TestTemplates(t *testing.T) {
	const each = `"{{range .pci.device}}{{.vendor}}=x\nlast={{.vendor}}\n{{end}}"`
	for _, c := range []struct {
		matchers, template string
		want               values // nil if it fails
	}{
		{"", "a=b", values{}},
		{"matchFeatures: [YES]", `" a = b=c \n\n d="`, values{"a ": " b=c", "d": ""}}, //nolint:gocritic // Only whole lines are trimmed.
		{"matchFeatures: [YES]", "static=lost", values{}},
		{"matchFeatures: [NVIDIA, INTEL]", each, values{"10de": "x", "8086": "x", "last": "8086"}},
		{"matchAny: [{matchFeatures: [INTEL]}, {matchFeatures: [NO]}, {matchFeatures: [NVIDIA]}]", each,
			values{"10de": "x", "8086": "x", "last": "10de"}},
		{"matchFeatures: [INTEL], matchAny: [{matchFeatures: [NVIDIA]}]", each, values{"10de": "x", "8086": "x", "last": "8086"}},
		{"matchFeatures: [{feature: PCI.Device, matchExpressions: {}}]", "'n={{len .PCI.Device}}'", values{"n": "3"}},
		{"matchFeatures: [{feature: NoDot, matchName: {op: Exists}}]", `'n={{len (index .nodot "")}}'`, values{"n": "1"}},
		{"matchFeatures: [NVIDIA]", `'n={{range .pci.device}}{{index . "vfs"}}{{end}}'`, values{"n": ""}},
		{"matchFeatures: [NVIDIA]", "'n={{range .pci.device}}{{.vfs}}{{end}}'", nil},
		{"matchFeatures: [YES], matchAny: [{matchFeatures: [INTEL]}]", each, nil},
		{"matchFeatures: [YES]", "bare", nil},
	} {
		for _, kind := range []string{"labels", "vars"} {
			r := compile(t, kind+": {static: kept}, "+kind+"Template: "+c.template+", "+terms.Replace(c.matchers))
			got := server(t).Evaluate(r)
			if c.want == nil {
				if fault, ok := errors.AsType[*FieldError](got.Err); !ok || fault.Field != kind+"Template" || got.Labels != nil || got.Vars != nil {
					t.Errorf("%+v: got %+v, want only a fault in the template", c, got)
				}
				continue
			}
			c.want["static"] = "kept"
			if !maps.Equal(map[string]values{"labels": got.Labels, "vars": got.Vars}[kind], c.want) {
				t.Errorf("%+v: got %+v", c, got)
			}
		}
	}
}

func TestBackreferences(t *testing.T) {
	const isOne, absent = `op: In, value: ["1"]`, "op: DoesNotExist"
	const gives, mightGive, mightExpand = `vars: {x: "1"}`, `vars: {x: "2"}, matchFeatures: [GAP]`, "varsTemplate: x=2, matchFeatures: [GAP]"
	for _, c := range []struct {
		earlier    []string
		expression string
		want       State
	}{
		{nil, absent, Match},
		{[]string{`labels: {x: "1"}`}, isOne, Match},
		{[]string{`labels: {x: "2"}, vars: {x: "1"}`}, isOne, Match},
		{[]string{gives, `labels: {x: "2"}`}, isOne, NoMatch},
		{[]string{`labels: {x: "@a.b.c"}`}, `op: In, value: ["@a.b.c"]`, Match},
		{[]string{"varsTemplate: x=1, matchFeatures: [YES]"}, isOne, Match},
		{[]string{`annotations: {x: "1"}, extendedResources: {x: "1"}`}, absent, Match},
		{[]string{gives + ", matchFeatures: [NO]"}, absent, Match},
		{[]string{`labels: {x: "1"}, varsTemplate: bare, matchFeatures: [YES]`}, absent, Match},
		{[]string{mightGive}, absent, Unknown},
		{[]string{gives, mightGive}, isOne, Unknown},
		{[]string{mightGive, gives}, isOne, Match},
		{[]string{`vars: {other: "1"}, matchFeatures: [GAP]`}, absent, Match},
		{[]string{mightExpand}, absent, Unknown},
		{[]string{gives, mightExpand}, isOne, Unknown},
		{[]string{mightExpand, gives}, isOne, Match},
	} {
		scope := server(t, gapIn("usb.device"))
		for _, fields := range c.earlier {
			scope.Evaluate(compile(t, terms.Replace(fields)))
		}
		wantState(t, c, scope.Evaluate(compile(t, "matchFeatures: [{feature: rule.matched, matchExpressions: {x: {"+c.expression+"}}}]")), c.want)
	}
}

func TestGapsAreAsNarrowAsTheirElements(t *testing.T) {
	for _, c := range []struct {
		term               string
		want, withTemplate State
	}{
		{"feature: kernel.module, matchExpressions: {kvm: {op: Exists}}", Match, Match},
		{"feature: kernel.module, matchExpressions: {vfio: {op: Exists}}", Unknown, Unknown},
		{"feature: kernel.module, matchExpressions: {vfio: {op: Exists}, z: {op: Exists}}", NoMatch, NoMatch},
		{"feature: kernel.module, matchName: {op: In, value: [kvm]}", Match, Unknown},
		{"feature: kernel.module, matchName: {op: In, value: [vfio]}", Unknown, Unknown},
		{"feature: cpu.cpuid, matchExpressions: {core: {op: Exists}}", Match, Unknown},
		{"feature: no.such", Unknown, Unknown},
		{"feature: no.such, matchExpressions: {x: {op: Exists}}", Unknown, Unknown},
		{"feature: no.such, matchExpressions: {z: {op: DoesNotExist}}", Unknown, Unknown},
		{"feature: no.such, matchExpressions: {z: {op: Exists}}", NoMatch, NoMatch},
	} {
		for rest, want := range map[string]State{"": c.want, "varsTemplate: a=b": c.withTemplate} {
			scope := server(t, gapIn("kernel.module", "vfio"), gapIn("cpu.cpuid", "core"), gapIn("no.such", "x"))
			wantState(t, c.term+" "+rest, scope.Evaluate(compile(t, "matchFeatures: [{"+c.term+"}], "+rest)), want)
		}
	}
}

func TestCausesAreThoseThatMatterAndCarryThroughBackreferences(t *testing.T) {
	scope := server(t, gapIn("b.b"), gapIn("a.a"), gapIn("unread.feature"))
	for _, fields := range []string{
		"vars: {x: z}, matchFeatures: [{feature: b.b}, {feature: a.a}, {feature: b.b}]",
		"matchFeatures: [{feature: rule.matched, matchExpressions: {x: {op: Exists}}}]",
	} {
		if got := scope.Evaluate(compile(t, fields)); !slices.Equal(got.Causes, []string{"a.a", "b.b"}) {
			t.Errorf("%s: got %+v", fields, got)
		}
	}
}

func TestResolve(t *testing.T) {
	scope := server(t, gapIn("usb.device"), gapIn("kernel.version", "full"))
	scope.Remember(values{"x": "@kernel.version.major", "withheld": "old"})
	scope.Withhold("a rule", func(name string, present bool) bool { return present && name == "withheld" })
	for reference, want := range map[string]struct{ value, cause string }{
		"kernel.version.major":  {value: "6"},
		"kernel.version.a.b":    {value: "dotted"},
		"rule.matched.x":        {value: "@kernel.version.major"},
		"rule.matched.withheld": {cause: "a rule"},
		"kernel.version.full":   {cause: "kernel.version full"},
		"usb.device.class":      {cause: "usb.device"},
		"Kernel.version.major":  {},
		"kernel.version":        {},
		"kernel.version.":       {},
		"cpu.cpuid.AVX":         {},
		"pci.device.vendor":     {},
		"":                      {},
	} {
		value, found, causes := scope.Resolve(reference)
		if value != want.value || found != (want.value != "") || strings.Join(causes, ",") != want.cause {
			t.Errorf("%q: got %q, %v, %v, want %+v", reference, value, found, causes, want)
		}
	}
}

func TestAGroupRuleIsARule(t *testing.T) {
	r := CompileGroupRule(decode[nfd.GroupRule](t, terms.Replace(`{vars: {a: b}, varsTemplate: "n={{len .pci.device}}",
  matchFeatures: [INTEL, NVIDIA], matchAny: [{matchFeatures: [INTEL]}]}`)))
	if got := server(t).Evaluate(r); !maps.Equal(got.Vars, values{"a": "b", "n": "2"}) {
		t.Errorf("got %+v", got)
	}
}

func TestReads(t *testing.T) {
	r := compile(t, terms.Replace("matchFeatures: [INTEL], matchAny: [{matchFeatures: [{feature: A.b, matchName: {op: Exists}}]}]"))
	for read, want := range map[[2]string]bool{
		{"pci.device", "vendor"}: true, {"pci.device", "class"}: false, {"a.b", "any"}: true, {"c.d", "vendor"}: false,
	} {
		if r.Reads(read[0], read[1]) != want {
			t.Errorf("%v: want %v", read, want)
		}
	}
}
