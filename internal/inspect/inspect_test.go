package inspect

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-k8s/holdfast/internal/plan"
)

func TestWhichPodsLoseANode(t *testing.T) {
	before := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{"gone": "1", "size": "5", "stays": "1"}},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}},
		Status:     corev1.NodeStatus{Capacity: corev1.ResourceList{"a.org/slots": resource.MustParse("4")}},
	}
	after := before.DeepCopy()
	after.Labels, after.Status.Capacity["a.org/slots"] = map[string]string{"size": "3", "stays": "1", "new": "1"}, resource.MustParse("1")
	f := fate{outcome{node: before}, outcome{node: after}, outcome{node: before}, outcome{node: after}}
	im := newImpact([]fate{f}, [][]Effect{f.effects("")})
	terms := func(terms string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + terms + "]}}}"
	}
	for spec, loses := range map[string]bool{
		`{}`:                         false,
		`nodeSelector: {gone: "1"}`:  true,
		`nodeSelector: {gone: "2"}`:  false,
		`nodeSelector: {stays: "1"}`: false,
		terms(`{matchExpressions: [{key: size, operator: Gt, values: ["4"]}]}`):                                          true,
		terms(`{matchExpressions: [{key: size, operator: Gt, values: ["2"]}]}`):                                          false,
		terms(`{matchExpressions: [{key: new, operator: DoesNotExist}]}`):                                                true,
		terms(`{matchExpressions: [{key: gone, operator: Exists}]}, {matchExpressions: [{key: new, operator: Exists}]}`): false,
		`containers: [{resources: {limits: {a.org/slots: 2}}}]`:                                                          true,
		`containers: [{resources: {limits: {a.org/slots: 1}}}]`:                                                          false,
	} {
		var pod corev1.PodSpec
		if err := yaml.UnmarshalStrict([]byte(spec), &pod); err != nil {
			t.Fatal(err)
		}
		if verdict := im.judge(&pod, nil); (verdict != nil) != loses {
			t.Errorf("%s: got %+v", spec, verdict)
		}
	}
}

func TestTheOddNodeStandsOut(t *testing.T) {
	s := &Snapshot{Site: Site{Installation: &Installation{}}, reports: map[string][]*plan.Report{}}
	for i, machine := range []struct {
		kernel string
		gpus   int
	}{{"6.1", 0}, {"6.1", 0}, {"6.1", 0}, {"6.1", 8}, {"6.1", 8}, {"5.4", 8}} {
		name, features := fmt.Sprint("n", i), nfd.NewFeatures()
		features.Attributes["kernel.version"] = nfd.NewAttributeFeatures(map[string]string{"full": machine.kernel})
		features.Attributes["memory.total"] = nfd.NewAttributeFeatures(map[string]string{"bytes": fmt.Sprint(251<<30 + i<<20)})
		gpus := make([]nfd.InstanceFeature, machine.gpus)
		for j := range gpus {
			gpus[j].Attributes = map[string]string{"class": "0302", "vendor": "10de", "device": "2330"}
		}
		features.Instances["pci.device"] = nfd.NewInstanceFeatures(gpus...)
		s.Nodes = append(s.Nodes, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}})
		s.reports[name] = []*plan.Report{{Name: name, Spec: nfd.NodeFeatureSpec{Features: *features}}}
	}
	const gpu = "pci display 10de:2330"
	want := &Inventory{Nodes: 6, Common: map[string]string{"memory": "about 250 GiB"}, WithoutReport: []string{}, Kinds: []MachineKind{
		{Nodes: []string{"n0", "n1", "n2"}, Facts: map[string]string{"kernel": "6.1"}},
		{Nodes: []string{"n3", "n4"}, Facts: map[string]string{"kernel": "6.1", gpu: "8"}, Like: 1, Differs: []string{gpu}},
		{Nodes: []string{"n5"}, Facts: map[string]string{"kernel": "5.4", gpu: "8"}, Like: 2, Differs: []string{"kernel"}},
	}}
	if diff := cmp.Diff(want, s.Inventory()); diff != "" {
		t.Error(diff)
	}
}
