package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

// startWorkloads adds two nodes to spread over, and a DaemonSet "driver" that needs every feature label of node "a".
func (s *site) startWorkloads() {
	s.neighbours = map[string]string{"b": "5", "c": "4"}
	for name := range s.neighbours {
		s.e.CreateNode(name)
	}
	s.restore()
	s.e.CreateDaemonSet("driver", func(set *appsv1.DaemonSet) { set.Spec.Template.Spec.NodeSelector = siteValues().Labels })
}

func (s *site) watchDriver() watch.Interface {
	s.e.WaitForDaemonPod("driver", "a")
	pods, err := s.e.Client.CoreV1().Pods(s.e.Namespace).Watch(s.e.Ctx, metav1.ListOptions{
		LabelSelector: "app=driver", TimeoutSeconds: new(int64(10 * cluster.Timeout.Seconds())),
	})
	s.e.Must(err)
	return pods
}

// expectNoDriverLost reads the watch up to a mark that it puts on the pod now.
func (s *site) expectNoDriverLost(pods watch.Interface) {
	s.marks++
	mark, name := fmt.Sprint(s.marks), s.e.WaitForDaemonPod("driver", "a").Name
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"mark": %q}}}`, mark)
	_, err := s.e.Client.CoreV1().Pods(s.e.Namespace).Patch(s.e.Ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	s.e.Must(err)
	for event := range pods.ResultChan() {
		switch pod, ok := event.Object.(*corev1.Pod); {
		case !ok:
			s.t.Fatalf("the watch on the DaemonSet's pods failed: %v", event.Object)
		case event.Type == watch.Deleted || pod.DeletionTimestamp != nil:
			s.t.Fatalf("the DaemonSet lost its pod %s", pod.Name)
		case pod.Annotations["mark"] == mark:
			return
		}
	}
	s.t.Fatalf("the watch on the DaemonSet's pods ended early")
}

// spreadPod creates a pod of a group that must spread over three values of a label from each kind of origin.
func (s *site) spreadPod(group string, i int) (name string) {
	return s.e.CreatePod(fmt.Sprint(group, "-", i), nil, func(pod *corev1.Pod) {
		pod.Labels = labels{"group": group}
		for _, key := range []string{kernelLabel, rackLabel, fabricLabel, zoneLabel} {
			pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
				TopologyKey: key, MaxSkew: 1, MinDomains: new(int32(3)), WhenUnsatisfiable: corev1.DoNotSchedule,
				LabelSelector: &metav1.LabelSelector{MatchLabels: pod.Labels},
			})
		}
	}).Name
}

// expectEvenSpread places one pod more than there are domains, which minDomains allows only if all are there.
func (s *site) expectEvenSpread() {
	s.marks++
	var pods, nodes []string
	for i := range 4 {
		pods = append(pods, s.spreadPod(fmt.Sprint("spread-", s.marks), i))
	}
	for _, name := range pods {
		nodes = append(nodes, s.e.WaitScheduled(name).Spec.NodeName)
	}
	if slices.Sort(nodes); !slices.Equal(slices.Compact(slices.Clone(nodes)), []string{"a", "b", "c"}) {
		s.t.Fatalf("the pods went to %v, want some on each of a, b and c", nodes)
	}
}

// This is the control for the disturbances: their workloads do notice a label that goes.
func TestWorkloadsFeelARealRemoval(t *testing.T) {
	s := newSite(t, "none")
	s.startWorkloads()
	s.expectEvenSpread()
	driver := s.e.WaitForDaemonPod("driver", "a")
	evicted := witness(s.e, "v1", "Pod", driver)

	s.machine.write(siteFile, siteFileStart)
	s.node.WaitFor("the removal", cluster.LacksLabel(rackLabel))
	evicted()
	for i := range 2 {
		s.e.WaitScheduled(s.spreadPod("short", i))
	}
	if reason := s.e.WaitUnschedulable(s.spreadPod("short", 2)); !strings.Contains(reason, "topology spread") {
		t.Errorf("the third pod is refused for another reason: %s", reason)
	}
}
