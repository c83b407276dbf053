package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

func TestExplainSaysWhyAndWhyNot(t *testing.T) {
	s := newCLISite(t, "{denyLabelNs: [denied.example]}",
		`{sources: {custom: [{name: own, labels: {nvidia: yes}, matchFeatures: [{feature: pci.device, matchExpressions: {vendor: [10de]}}]}]}}`)
	rules := ruleManifest("vendor",
		`name: gpu, labels: {example.com/gpu: first, denied.example/x: "1", example.com/bad: "@kernel.version.nope"}, taints: [{key: example.com/t, effect: NoSchedule}], `+onGPU,
		`name: newer, labels: {example.com/gpu: second}, `+onGPU)
	s.Apply(rules)
	s.Apply(`
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureGroup
metadata: {name: astray, namespace: default, annotations: {nfd.node.kubernetes.io/member-label: example.org/pool=a}}
spec: {featureGroupRules: [{name: all}]}`)
	report(s.Env, "other", "plain", labels{"example.com/third": "1"}, func(object *nfd.NodeFeature) {
		object.Spec.Features.Attributes["vendor.evil"] = nfd.NewAttributeFeatures(labels{"name": "\x1b[2J\u009b"})
	})
	s.RecordNode("plain").WaitFor("the third party's label", cluster.HasLabel("example.com/third"))
	s.settle()
	for command, texts := range map[string][]string{
		"gpu-1":                            {"worker:pci.device label pci-0302_10de.present=true saw class=0302", "rule:vendor/newer", "OVERRIDDEN", "REFUSED", `vendor In [10de] "10de"`},
		"gpu-1 example.com/gpu":            {"=second is on gpu-1", `rule:vendor/newer gives "second"`, `rule:vendor/gpu gives "first", and is overridden`},
		"plain example.com/gpu":            {"is not on plain", "rule:vendor/gpu does not match", `NO pci.device vendor In [10de] "8086"`},
		"gpu-1 denied.example/x":           {"is refused", "denyLabelNs"},
		"gpu-1 example.com/bad":            {"is refused", "names no attribute"},
		"gpu-1 example.com/t":              {"is refused", "enableTaints"},
		"gpu-1 kernel-version.major":       {"worker:kernel.version gives", "saw major=6"},
		"plain pci-0200_8086.present":      {"deviceClassWhitelist leaves it out"},
		"plain pci-0302_10de.present":      {"nothing that the worker found"},
		"plain kernel-config.IOMMU":        {"configOpts leaves it out"},
		"gpu-1 pci-0302_10de_20b0.present": {"deviceLabelFields leaves it out"},
		"plain rdma.capable":               {"an RDMA device"},
		"plain example.org/pool":           {"The group astray has no effect"},
		"plain gpu":                        {"did you mean example.com/gpu?"},
		"plain nvidia":                     {"worker:custom/own does not match", `vendor In [10de] "8086"`},
		"plain example.com/third":          {"object:" + s.Namespace + "/other gives"},
		"node/plain kubernetes.io/os":      {"is not Holdfast's"},
		"gpu-1 example.com/gpus=second":    {"no report, rule or group gives it; did you mean example.com/gpu?"},
	} {
		s.expect(0, "explain "+command, texts...)
	}

	s.expect(0, "features -node gpu-1", "kernel.config IOMMU=y", "vendor=10de")
	s.expect(0, "inventory", "3 nodes, of 2 kinds", "kernel 6.1.0-18-amd64", "2 nodes (gpu-1, gpu-2)", "pci display 10de:20b0")
	s.expect(0, "rule test -node plain -expect-not example.com/gpu -f "+s.file(ruleManifest("new", `name: r, labels: {example.com/gpu: x}, `+onGPU)), "rule:new/r does not match")
	for _, format := range []string{"table", "json", "yaml"} {
		if said := s.cli("features", "-node", "plain", "-o", format).Stdout; !strings.Contains(said, "vendor.evil") || strings.ContainsAny(said, "\x1b\u009b") {
			t.Errorf("as %s, a report's text is missing or reaches the terminal:\n%q", format, said)
		}
	}

	plugins := t.TempDir()
	for _, name := range []string{"kubectl-holdfast", "kubectl-nfd", "kubectl_complete-holdfast"} {
		s.Must(os.Symlink(s.Binary(), filepath.Join(plugins, name)))
	}
	t.Setenv("PATH", plugins+":"+os.Getenv("PATH"))
	for command, text := range map[string]string{
		"holdfast explain gpu-1 example.com/gpu --context holdfast-test -n " + s.Namespace:           "is on gpu-1",
		"nfd test -n gpu-2 -f " + s.file(ruleManifest("r", "name: r, labels: {a.org/b: c}, "+onGPU)): "***\tLabels\t***\na.org/b=c\n",
		"__complete holdfast explain gp": "gpu-1\ngpu-2\n",
	} {
		if result := s.Kubectl(strings.Fields(command)...); !strings.Contains(result.Stdout, text) {
			t.Errorf("kubectl %s does not say %q:\n%s%s", command, text, result.Stdout, result.Stderr)
		}
	}
}

func TestStatusShowsHoldsAndReleaseEndsThem(t *testing.T) {
	s := newCLISite(t, "{removalGrace: 1h}", "{}")
	for _, name := range []string{"deleted", "broken"} {
		s.Apply(ruleManifest(name, "name: r, labels: {"+name+": x}, "+onGPU))
	}
	node := s.RecordNode("gpu-1")
	from := node.WaitFor("the rules' labels", has(labels{prefix + "deleted": "x", prefix + "broken": "x"}))
	s.settle()
	s.expect(0, "status -check", "3 labelled, 0 with held keys", "Ownership none", "Nothing needs a person")

	s.Must(s.Dynamic.Resource(cluster.NodeFeatureRules).Delete(s.Ctx, "deleted", metav1.DeleteOptions{}))
	s.settle()
	s.expect(0, "status -check", "RuleDeleted rule:deleted 2", "in 59m 2 (gpu-1, gpu-2)")
	s.Apply(ruleManifest("broken", `name: r, labels: {broken: x}, matchFeatures: [{feature: cpu.model, matchName: {op: InRegexp, value: ["("]}}]`))
	s.settle()
	s.expect(3, "status -check", "RuleFailed rule:broken/r 2", "no limit", "broken/r all", "missing closing )", "Needs a person")
	s.expect(0, "explain gpu-1 broken", "It is held since", "RuleFailed", "missing closing )")

	s.expect(0, "release -all -dry-run", "- label "+prefix+"broken", "- label "+prefix+"deleted", "Dry run")
	s.expect(0, "release -key pci-0302_10de.present", "No such key is held")
	s.expect(2, "release", "say what to release")
	node.AssertKept(from, cluster.Values{Labels: from.Node.Labels})
	s.expect(0, "release -node gpu-1 -key RuleDeleted", "Released on 1 node")
	s.Must(all(cluster.LacksLabel(prefix+"deleted"), cluster.HasLabel(prefix+"broken"))(s.Node("gpu-1")))
	s.Must(cluster.HasLabel(prefix + "deleted")(s.Node("gpu-2")))
	s.CreateDaemonSet("needy", func(set *appsv1.DaemonSet) { set.Spec.Template.Spec.NodeSelector = labels{prefix + "broken": "x"} })
	s.expect(4, "release -node gpu-2", "/needy 2 -> 1 loses gpu-2", "Nothing was changed")
	s.expect(0, "release -all -yes", "Released on 2 nodes")
	if status := s.settle(); status.Held != 0 {
		t.Errorf("there are still holds: %+v", status.Holds)
	}
	node.AssertAlways(from, cluster.HasLabel(gpuLabel))

	// A node that joins while the DaemonSet is stuck has neither a worker nor a report.
	s.Kubectl("delete", "serviceaccount", "holdfast-worker")
	s.CreateNode("new")
	s.hosts["plain"].remove("sys/bus")
	s.hosts["plain"].write("sys/bus/pci/devices", "not a folder")
	s.Eventually("status to notice", func() error {
		status, _ := askCLI[inspect.Status](s, "status")
		if got := fmt.Sprint(status.WithoutReport, status.WithoutWorker, len(status.Unknown)); got != "[new] [new] 1" {
			return fmt.Errorf("it says %+v", status)
		}
		return nil
	})
	s.expect(3, "plan -f "+s.file(ruleManifest("more", "name: r, labels: {more: x}, "+onGPU)), "More may happen on 1 node (new)")
	s.expect(3, "plan -f "+s.file(ruleManifest("more", `name: r, matchFeatures: [{feature: kernel.version, matchExpressions: {full: {op: Gt, value: ["5"]}}}]`)), "rule more/r fails")
	s.expect(1, "plan -n default -f "+s.file("core: {}"), "they are in "+s.Namespace)
}

func TestEachUsualMistakeGetsOneLine(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("gpu-1")
	// Nothing listens at the address of a server that is closed.
	closed := e.NewTLSServer(nil)
	closed.Close()
	for text, command := range map[string]cluster.Command{
		`did you mean "gpu-1"?`:    {Args: []string{"explain", "gpu1", "-master-args="}},
		`no Node is named "A b,c"`: {Args: []string{"features", "-node", "A b,c", "-master-args="}},
		"a right is missing":       {Args: []string{"status"}, As: e.NewIdentity("nobody", cluster.Rights{})},
		"cannot reach the cluster": {Args: []string{"inventory", "--server", closed.URL}},
		"does not accept your":     {Args: []string{"release", "-all", "--token", "wrong"}},
		"no cluster is configured": {Args: []string{"status"}, Env: []string{"KUBECONFIG=" + filepath.Join(t.TempDir(), "none")}},
		`"nope" does not exist`:    {Args: []string{"status", "--context", "nope"}},
	} {
		if result := e.Run(command); result.ExitCode != 1 || !strings.Contains(result.Stderr, text) || strings.Count(result.Stderr, "\n") != 1 {
			t.Errorf("%v exits with %d, and does not say just one line with %q:\n%s", command.Args, result.ExitCode, text, result.Stderr)
		}
	}
}
