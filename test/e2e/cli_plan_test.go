package e2e

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

// facts returns everything on every node but bookkeeping, by "NODE KIND KEY".
func (s *cliSite) facts() labels {
	facts := labels{}
	for name := range s.hosts {
		node := s.Node(name)
		for key, value := range node.Labels {
			facts[name+" label "+key] = value
		}
		for key, value := range node.Annotations {
			facts[name+" annotation "+key] = value
		}
		for key, value := range node.Status.Capacity {
			facts[name+" resource "+string(key)] = value.String()
		}
		for _, taint := range node.Spec.Taints {
			facts[name+" taint "+taint.Key+":"+string(taint.Effect)] = taint.Value
		}
	}
	maps.DeleteFunc(facts, func(key, _ string) bool { return strings.Contains(key, " nfd.node.kubernetes.io/") })
	return facts
}

func predicted(facts labels, preview inspect.Preview) labels {
	facts = maps.Clone(facts)
	for _, group := range preview.Groups {
		for _, node := range group.Nodes {
			for _, e := range group.Effects {
				switch key := node + " " + e.Kind + " " + e.Key; e.Action {
				case inspect.Add, inspect.Change:
					facts[key] = e.To
				case inspect.Remove:
					delete(facts, key)
				}
			}
		}
	}
	return facts
}

// comeTrue plans a change, makes it, and finds exactly what was planned.
func (s *cliSite) comeTrue(code int, change func(), args ...string) inspect.Preview {
	s.t.Helper()
	before, asked := s.facts(), len(s.person.Requests())
	preview, got := askCLI[inspect.Preview](s, append([]string{"plan"}, args...)...)
	if writes := s.person.Requests()[asked:].Writes(); got != code || len(preview.Groups) == 0 || len(preview.Caveats) > 0 || len(writes) > 0 {
		s.t.Fatalf("plan exits with %d, want %d, and says %+v, after the writes %s", got, code, preview, writes)
	}
	change()
	differs := func() error {
		if diff := cmp.Diff(predicted(before, preview), s.facts()); diff != "" {
			return errors.New("-planned +real:\n" + diff)
		}
		return nil
	}
	s.Eventually("the plan to come true", differs)
	s.settle()
	s.Must(differs())
	return preview
}

func TestEveryPlanComesTrue(t *testing.T) {
	s := newCLISite(t, "{removalGrace: 1s, protectedLabels: [example.com/kept]}", "{}")
	apply := func(code int, manifest string) inspect.Preview {
		t.Helper()
		return s.comeTrue(code, func() { s.Apply(manifest) }, "-f", s.file(manifest))
	}
	reconfigure := func(code int, role, config string) {
		t.Helper()
		s.comeTrue(code, func() { s.reconfigure(role, config) }, "-f", s.file(config))
	}
	outputs := `labels: {example.com/gpu: "%s", %s}, annotations: {example.com/note: hi}, extendedResources: {example.com/slots: "2"}, ` + onGPU
	later := ruleManifest("later", `name: iommu, labels: {ready: "true"}, taints: [{key: example.com/own, effect: PreferNoSchedule}],
		matchFeatures: [{feature: rule.matched, matchExpressions: {example.com/gpu: {op: Exists}}}, {feature: kernel.config, matchExpressions: {IOMMU: {op: Exists}}}]`)
	gpu := ruleManifest("gpu", "name: gpu, "+fmt.Sprintf(outputs, "old", `example.com/kept: "1"`))
	if preview := apply(0, gpu); len(preview.Groups) != 1 || !slices.Equal(preview.Groups[0].Nodes, []string{"gpu-1", "gpu-2"}) {
		t.Errorf("like nodes are not one group: %+v", preview.Groups)
	}
	reconfigure(3, "master", "{removalGrace: 1s, protectedLabels: [example.com/kept], enableTaints: true, labelWhiteList: '^[^c]'}")
	apply(0, strings.ReplaceAll(later, "\t", "  "))
	if preview := apply(3, ruleManifest("gpu", "name: gpu, "+fmt.Sprintf(outputs, "new", `kubernetes.io/denied: "1"`))); !preview.Has(inspect.Hold) || !preview.Has(inspect.Refuse) {
		t.Errorf("the protected key or the denied one is not mentioned: %+v", preview.Groups)
	}
	apply(0, "apiVersion: "+nfdGroup+"/v1alpha1\nkind: NodeFeatureGroup\nmetadata: {name: gpus, annotations: {nfd.node.kubernetes.io/index-label: index}}\n"+
		"spec: {featureGroupRules: [{name: r, "+onGPU+"}]}")
	reconfigure(3, "worker", `{core: {labelSources: [all, -system]}, sources: {pci: {deviceClassWhitelist: [02, 03]},
	  custom: [{name: own, labels: {intel: yes}, matchFeatures: [{feature: pci.device, matchExpressions: {vendor: [8086]}}]}]}}`)

	remove := func() {
		s.Must(s.Dynamic.Resource(cluster.NodeFeatureRules).Delete(s.Ctx, "gpu", metav1.DeleteOptions{}))
	}
	preview := s.comeTrue(3, remove, "-delete", "-f", s.file(gpu))
	if effects := preview.Groups[0].Effects; preview.Grace != "1s" || slices.ContainsFunc(effects, func(e inspect.Effect) bool { return e.Action == inspect.Remove && !e.AfterGrace }) {
		t.Errorf("the removals do not wait for the grace %q: %+v", preview.Grace, effects)
	}
}

func TestPlanFindsWhatWouldBeStrandedAndEvicted(t *testing.T) {
	s := newCLISite(t, "{enableTaints: true}", "{}")
	selector := labels{gpuLabel: "true"}
	s.CreateDaemonSet("driver", func(set *appsv1.DaemonSet) {
		set.Spec.Template.Spec.NodeSelector, set.Spec.Template.Spec.Tolerations = selector, []corev1.Toleration{{Key: "example.com/drain", Operator: corev1.TolerationOpExists}}
	})
	s.WaitForDaemonPod("driver", "gpu-1")
	pod := `metadata: {labels: {a: b}}, spec: {restartPolicy: %s, containers: [{name: c, image: i}], affinity: {nodeAffinity: ` +
		`{requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: Exists}]}]}}}}`
	for _, w := range [][3]string{{"Deployment", "web", gpuLabel}, {"StatefulSet", "db", gpuLabel}, {"Deployment", "unharmed", kernelLabel}} {
		s.Apply(fmt.Sprintf("apiVersion: apps/v1\nkind: %s\nmetadata: {name: %s}\nspec: {replicas: 0, selector: {matchLabels: {a: b}}, template: {"+pod+"}}", w[0], w[1], "Always", w[2]))
	}
	s.Apply(fmt.Sprintf("apiVersion: batch/v1\nkind: Job\nmetadata: {name: train}\nspec: {suspend: true, template: {"+pod+"}}", "Never", gpuLabel))
	s.SchedulePod("bare", selector)
	s.WaitScheduled(s.CreatePod("patient", labels{corev1.LabelHostname: "gpu-2"}, func(pod *corev1.Pod) {
		pod.Spec.Tolerations = []corev1.Toleration{{Key: "example.com/drain", Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(30))}}
	}).Name)

	taint := s.file(ruleManifest("drain", "name: drain, taints: [{key: example.com/drain, effect: NoExecute}], "+onGPU))
	preview, code := askCLI[inspect.Preview](s, "plan", "-f", taint)
	evicted := slices.DeleteFunc(preview.Evicted, func(e inspect.Evicted) bool { return strings.HasPrefix(e.Name, "holdfast-master") })
	if code != 4 || len(evicted) != 2 || evicted[0].Name != "bare" || evicted[0].AfterSeconds != nil || *evicted[1].AfterSeconds != 30 {
		t.Errorf("plan exits with %d, and would evict %+v", code, evicted)
	}

	// The driver's pods stay on nodes that are closed to new ones, and go with the label all the same.
	s.WaitForDaemonPod("driver", "gpu-2")
	s.UpdateNode("gpu-2", func(node *corev1.Node) {
		node.Spec.Taints = []corev1.Taint{{Key: "maintenance", Effect: corev1.TaintEffectNoSchedule}}
	})
	const renaming = "sources: {pci: {deviceLabelFields: [class, vendor, device]}}"
	s.expect(4, "plan -f "+s.file(renaming), "2 nodes (gpu-1, gpu-2)", "- label "+gpuLabel, "+ label "+prefix+"pci-0302_10de_20b0.present", "/driver 2 -> 0 loses every node")
	var stranded []string
	for _, w := range s.comeTrue(4, func() { s.reconfigure("worker", "{"+renaming+"}") }, "-f", s.file(renaming)).Stranded {
		stranded = append(stranded, fmt.Sprint(w.Kind, " ", w.Name, " ", w.NodesBefore, " ", w.NodesAfter))
	}
	if diff := cmp.Diff([]string{"DaemonSet driver 2 0", "Deployment web 1 0", "StatefulSet db 1 0", "Job train 1 0", "Pod bare 1 0"}, stranded); diff != "" {
		t.Error(diff)
	}
	s.Eventually("the driver to lose its pods, as planned", func() error {
		if pods := s.Kubectl("get", "pods", "-l", "app=driver", "-o", "name").Stdout; pods != "" {
			return errors.New(pods)
		}
		return nil
	})
}
