package main

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

const (
	testRule = `{apiVersion: nfd.k8s-sigs.io/v1alpha1, kind: NodeFeatureRule, metadata: {name: r}, spec: {rules: [
  {name: new, labels: {kernel: "@kernel.version.major"}, taints: [{key: a.org/t, effect: NoSchedule}], vars: {v: "1"},
   matchFeatures: [{feature: kernel.version, matchExpressions: {major: {op: Gt, value: ["5"]}}}]},
  {name: old, labels: {old: "true"}, matchFeatures: [{feature: kernel.version, matchExpressions: {major: {op: Lt, value: ["5"]}}}]}]}}`
	testFeatures = `{attributes: {kernel.version: {elements: {major: "6"}}}}`
)

func TestOfflineCommands(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.MkdirAll("host/proc/sys/kernel", 0o750); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"rule.yaml": testRule, "typo.yaml": strings.Replace(testRule, "op: Gt", "op: GT", 1), "features.yaml": testFeatures,
		"report.yaml": "{kind: NodeFeature, spec: {features: " + testFeatures + "}}", "odd.yaml": strings.Replace(testFeatures, `"6"`, "six", 1),
		"shared.yaml":                    `{kind: NodeFeature, metadata: {name: a, labels: {nfd.node.kubernetes.io/shared: "true"}}}`,
		"host/proc/sys/kernel/osrelease": "4.19.0\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		call string
		code int
		says string
	}{
		{"holdfast rule validate -f -", 0, "Valid: 1 object."},
		{"holdfast rule validate rule.yaml typo.yaml", exitFailure, `typo.yaml:3:77: unknown operator "GT"; did you mean "Gt"?`},
		{"holdfast rule validate -o json typo.yaml", exitFailure, `"line": 3`},
		{"holdfast rule validate features.yaml", exitFailure, "no NodeFeatureRule"},
		{"holdfast rule validate missing.yaml", exitFailure, "missing.yaml"},
		{"holdfast rule validate", exitUsage, "name a file"},
		{"holdfast rule test rule.yaml", exitUsage, "name one machine"},
		{"holdfast rule test rule.yaml -nodefeature report.yaml -expect kernel=6 -expect a.org/t -expect-not old", 0, "+ label feature.node.kubernetes.io/kernel=6"},
		{"holdfast rule test rule.yaml -nodefeature features.yaml -expect old", exitFinding, `major Lt [5]  "6"`},
		{"holdfast rule test rule.yaml -nodefeature odd.yaml", exitFinding, "rule:r/new fails"},
		{"holdfast rule test rule.yaml -nodefeature shared.yaml", exitFailure, "holdfast features -node a"},
		{"holdfast rule test rule.yaml -host-root host -expect old", 0, "rule:r/old matches"},
		{"kubectl-holdfast worker", exitUsage, "kubectl holdfast"},
		{"kubectl-nfd validate -f rule.yaml", 0, "NodeFeatureRule rule.yaml is valid"},
		{"kubectl-nfd validate --nodefeaturerule-file typo.yaml", exitFailure, "NodeFeatureRule typo.yaml is not valid"},
		{"kubectl-nfd validate", exitFailure, "nodefeaturerule-file"},
		{"kubectl-nfd dryrun -f rule.yaml -n report.yaml", 0, "Processing rule:  old\n***\tTaints\t***\na.org/t:NoSchedule\n***\tLabels\t***\nfeature.node.kubernetes.io/kernel=6\n"},
		{"kubectl-nfd dryrun -f rule.yaml -n odd.yaml", exitFailure, "is not valid for"},
		{"holdfast __complete status -o ", 0, "table\njson\nyaml\n"},
		{"holdfast completion bash", 0, "complete "},
	} {
		words := strings.Split(c.call, " ")
		var output bytes.Buffer
		program := newProgram(words[0])
		program.SetIn(strings.NewReader(testRule))
		program.SetOut(&output)
		program.SetErr(&output)
		if code := execute(t.Context(), program, words[1:]); code != c.code || !strings.Contains(output.String(), c.says) {
			t.Errorf("%s exits with %d, want %d and %q:\n%s", c.call, code, c.code, c.says, &output)
		}
	}
}

func TestNFDsExport(t *testing.T) {
	t.Chdir(t.TempDir())
	for part, key := range map[string]string{"features": "attributes", "labels": "feature.node.kubernetes.io/kernel-version.major"} {
		code := execute(t.Context(), newProgram("nfd"), []string{"export", part, "-p", part})
		text, _ := os.ReadFile(part)
		var exported map[string]any
		if code != 0 || json.Unmarshal(text, &exported) != nil || exported[key] == nil || !bytes.HasPrefix(text, []byte("{\n    \"")) || !bytes.HasSuffix(text, []byte("}")) {
			t.Errorf("export %s exits with %d, and writes:\n%.300s", part, code, text)
		}
	}
}

func TestEveryHelpTextHasAnExample(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if cmd.Example == "" {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	for _, name := range []string{"holdfast", "kubectl-nfd", "nfd"} {
		visit(newProgram(name))
	}
}
