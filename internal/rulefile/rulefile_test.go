package rulefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/holdfast-k8s/holdfast/internal/plan"
)

const valid = `apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata:
  name: gpu
spec:
  rules:
    - name: gpu
      labels:
        example.com/gpu: "true"
      matchFeatures:
        - feature: pci.device
          matchExpressions:
            vendor: {op: In, value: ["10de"]}
`

func read(text string) Contents {
	r := Reader{Settings: &plan.Settings{}, Features: []string{"pci.device", "kernel.config"}}
	r.Read("f.yaml", []byte(text))
	return r.Contents
}

func TestEachFaultIsNamedOnceAtItsPlace(t *testing.T) {
	for _, c := range []struct{ from, to, want string }{
		{"matchFeatures", "matchFeature", `f.yaml:10:7: unknown field "matchFeature"; did you mean "matchFeatures"?`},
		{"matchExpressions", "MatchExpressions", `f.yaml:12:11: unknown field "MatchExpressions"; did you mean "matchExpressions"?`},
		{"op: In", "op: in", `f.yaml:13:26: unknown operator "in"; did you mean "In"?`},
		{"op: In, ", "", `f.yaml:13:21: op is missing`},
		{"value:", "values:", `f.yaml:13:30: unknown field "values"; did you mean "value"?`},
		{"pci.device", "pci.devices", `f.yaml:11:20: unknown feature "pci.devices"; did you mean "pci.device"?`},
		{"pci.device", "vendor.gpu", `f.yaml:11:20: warning: no worker has the feature "vendor.gpu"`},
		{`["10de"]`, "[8086]", `f.yaml:13:38: 8086 is not read as text; put it in quotes: "8086"`},
		{`["10de"]`, "[y]", `f.yaml:13:38: y is not read as text`},
		{`["10de"]`, `"10de"`, `f.yaml:13:37: a list is needed here`},
		{`{op: In, value: ["10de"]}`, `["10de"]`, `f.yaml:13:21: an expression is needed here`},
		{`op: In, value: ["10de"]`, `op: InRegexp, value: ["("]`, `f.yaml:13:21: rule "gpu": matchFeatures[0].matchExpressions[vendor]: error parsing regexp`},
		{`"true"`, `"not a value"`, `f.yaml:9:26: no node can get label example.com/gpu: invalid value`},
		{"example.com/gpu", "kubernetes.io/gpu", `f.yaml:9:28: no node can get label kubernetes.io/gpu: namespace kubernetes.io is reserved`},
		{"- name: gpu", `- labelsTemplate: "{{ now }}"` + "\n      name: gpu", `f.yaml:7:23: rule "gpu": labelsTemplate:`},
		{"NodeFeatureRule", "NodeFeatureRules", `f.yaml:2:7: unknown kind "NodeFeatureRules"; did you mean "NodeFeatureRule"?`},
		{"kind: NodeFeatureRule\n", "", `f.yaml:1:1: kind is missing`},
		{` "true"`, "", `f.yaml:9:9: example.com/gpu has no value, so the API server would drop it`},
		{` {op: In, value: ["10de"]}`, "", `f.yaml:13:13: vendor has no value`},
		{"  name: gpu\nspec", "  name: gpu\n  labels: {x: a b}\nspec", `f.yaml:5:11: metadata.labels: Invalid value`},
		{"      labels:", "      <<: [{bogus: x}]\n      labels:", `f.yaml:8:13: unknown field "bogus"`},
		{"v1alpha1", "v1", `f.yaml:1:13: apiVersion must be nfd.k8s-sigs.io/v1alpha1`},
		{"  name: gpu\nspec", "  name: GPU\nspec", `f.yaml:4:9: the name "GPU"`},
		{"      labels:", "\tlabels:", `(line 8 is indented with a tab)`},
		{"      labels:", "      name: again\n      labels:", `f.yaml:8: mapping key "name" already defined`},
	} {
		problems := read(strings.Replace(valid, c.from, c.to, 1)).Problems
		if len(problems) != 1 || !strings.Contains(problems[0].String(), c.want) {
			t.Errorf("with %q: got %q, want %s", c.to, problems, c.want)
		}
	}
}

func TestFilesAsPeopleKeepThem(t *testing.T) {
	other := strings.Replace(valid, "name: gpu", "name: other", 1)
	for name, text := range map[string]string{
		"documents":   "---\n" + valid + "---\n# Nothing here.\n---\napiVersion: v1\nkind: ConfigMap\n---\n" + other,
		"Windows":     "\ufeff" + strings.ReplaceAll(valid+"---\n"+other, "\n", "\r\n"),
		"a list":      "kind: List\nitems:\n- " + strings.ReplaceAll(valid, "\n", "\n  ") + "\n- " + strings.ReplaceAll(other, "\n", "\n  "),
		"with merges": strings.Replace(valid, "- name: gpu", "- &first\n      name: gpu", 1) + "    - {<<: *first, vars: {a: b}}\n---\n" + other,
	} {
		if got := read(text); len(got.Problems) > 0 || len(got.Rules) != 2 || got.Rules[0].Spec.Rules[0].Labels["example.com/gpu"] != "true" {
			t.Errorf("%s: %d rules, with %q", name, len(got.Rules), got.Problems)
		}
	}
	if got := fmt.Sprint(read(valid + "---\n" + strings.Replace(valid, "op: In", "op: Inn", 1)).Problems); !strings.Contains(got, "f.yaml:27:26") || !strings.Contains(got, "replaces") {
		t.Errorf("a second document gives %s", got)
	}
}

func TestVendorsRulesAreValid(t *testing.T) {
	text, err := os.ReadFile("../../../shared/rule-cases/vendor-rules.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("../shared/rule-cases is absent")
	}
	r := Reader{Settings: &plan.Settings{}}
	if r.Read("vendor-rules.json", text); r.Errors() > 0 || len(r.Rules) == 0 {
		t.Errorf("%d objects, with %q", len(r.Rules), r.Problems)
	}
}
