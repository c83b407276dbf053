package inspect

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcehelpers "k8s.io/component-helpers/resource"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// placement is what of a pod's spec decides where it can run.
type placement struct {
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
	resources   corev1.ResourceList
	// keys are the labels and extended resources that it names, and text is equal for equal placements.
	keys []string
	text string
	// running has nodes on which a DaemonSet has a pod. There a NoSchedule taint hides no harm: a label can still take the pod away.
	running map[string]bool
}

func placementOf(pod *corev1.PodSpec) placement {
	p := placement{affinity: nodeaffinity.NewRequiredNodeAffinity(pod.NodeSelector, pod.Affinity), tolerations: pod.Tolerations, resources: corev1.ResourceList{}}
	var required corev1.NodeSelector
	if a := pod.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		required = *a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	for key := range pod.NodeSelector {
		p.keys = append(p.keys, key)
	}
	for _, term := range required.NodeSelectorTerms {
		for _, expression := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			p.keys = append(p.keys, expression.Key)
		}
	}
	// An extended resource always has a limit.
	for name, quantity := range resourcehelpers.PodLimits(&corev1.Pod{Spec: *pod}, resourcehelpers.PodResourcesOptions{}) {
		if strings.Contains(string(name), "/") {
			p.resources[name], p.keys = quantity, append(p.keys, string(name))
		}
	}
	p.text = (&corev1.PodSpec{NodeSelector: pod.NodeSelector, Tolerations: pod.Tolerations, Overhead: p.resources}).String() + required.String()
	return p
}

// fits leaves out the taints that Kubernetes puts on a node for a while, such as not-ready.
func (p placement) fits(node *corev1.Node) bool {
	if matches, _ := p.affinity.Match(node); !matches {
		return false
	}
	for name, needed := range p.resources {
		if needed.Cmp(node.Status.Capacity[name]) > 0 {
			return false
		}
	}
	_, repelled := schedulinghelpers.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, p.tolerations, func(t *corev1.Taint) bool {
		repels := t.Effect == corev1.TaintEffectNoExecute || t.Effect == corev1.TaintEffectNoSchedule && !p.running[node.Name]
		return repels && !strings.HasPrefix(t.Key, "node.kubernetes.io/")
	}, true)
	return !repelled
}

// eviction follows Kubernetes: for each taint the first toleration that fits counts, and the shortest time wins.
func eviction(pod *corev1.Pod, taints []corev1.Taint) (evicted Evicted, found bool) {
	for _, taint := range taints {
		by := Evicted{Namespace: pod.Namespace, Name: pod.Name, Node: pod.Spec.NodeName, Taint: taint.ToString()}
		i := slices.IndexFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Background(), &taint, true) })
		if i < 0 {
			return by, true
		}
		if by.AfterSeconds = pod.Spec.Tolerations[i].TolerationSeconds; by.AfterSeconds != nil && (!found || *by.AfterSeconds < *evicted.AfterSeconds) {
			evicted, found = by, true
		}
	}
	return evicted, found
}
