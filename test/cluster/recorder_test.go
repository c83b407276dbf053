package cluster

import (
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func setLabel(e *Env, key, value string) {
	e.UpdateNode("a", func(node *corev1.Node) { node.Labels[key] = value })
}

func TestRecorderSeesOneRevisionWithoutALabel(t *testing.T) {
	e := shared.Use(t)
	labels := map[string]string{"gpu": "true"}
	wantFailure(t, e, "revision 2 of 3", func(e *Env) {
		e.CreateNode("a", WithLabels(labels))
		node := e.RecordNode("a")
		start := node.Latest()
		e.UpdateNode("a", func(node *corev1.Node) { delete(node.Labels, "gpu") })
		setLabel(e, "gpu", "true")
		node.AssertKept(start, Values{Labels: labels})
	})
	wantFailure(t, e, "does not exist", func(e *Env) {
		node := e.RecordNode("a")
		start := node.Latest()
		e.DeleteNode("a")
		node.AssertKept(start, Values{Labels: labels})
	})
	wantFailure(t, e, "nothing to check", func(e *Env) { e.RecordNode("a").AssertKept(Revision{}, Values{}) })
}

func TestRecorderHasNoGapAcrossOutages(t *testing.T) {
	e := shared.Use(t)
	node := e.RecordNode("a")
	e.CreateNode("a")
	setLabel(e, "gpu", "true")
	start := node.WaitFor("the label", HasLabel("gpu"))

	setLabel(e, "step", "1")
	e.StopAPIServer()
	e.StopEtcd()
	if _, err := e.Client.CoreV1().Nodes().Get(e.Ctx, "a", metav1.GetOptions{}); err == nil {
		t.Fatal("the API server still answers")
	}
	e.StartEtcd()
	e.StartAPIServer()
	setLabel(e, "step", "2")
	setLabel(e, "step", "3")

	if got := node.CountSince(start); got != 3 {
		t.Fatalf("recorded %d revisions, want 3", got)
	}
	for i, revision := range node.Revisions()[start.Index+1:] {
		if got := revision.Node.Labels["step"]; got != strconv.Itoa(i+1) {
			t.Errorf("revision %d is step %s", i+1, got)
		}
	}
	if got, want := node.Latest().Node.ResourceVersion, e.Node("a").ResourceVersion; got != want {
		t.Errorf("the resource version is %s, want %s", got, want)
	}
	node.AssertKept(start, Values{Labels: start.Node.Labels})
	e.SchedulePod("after", map[string]string{"step": "3"})
}

func TestRecorderFailsIfHistoryIsLost(t *testing.T) {
	e := shared.Use(t)
	for message, result := range map[string]etcdWatchResult{
		"compacted": {Canceled: true, CompactRevision: 20},
		"went back": {Created: true, Header: etcdHeader{Revision: 5}},
	} {
		wantFailure(t, e, message, func(e *Env) {
			node := &Recorder{env: e, name: "a", key: "/none", upTo: 10}
			node.broken = node.handle(result)
			node.Revisions()
		})
	}
}

func TestValuesCheck(t *testing.T) {
	values := func(value string) Values {
		return Values{
			Labels:      map[string]string{"l": value},
			Annotations: map[string]string{"a": value},
			Taints:      []corev1.Taint{{Key: "t", Value: value, Effect: corev1.TaintEffectNoSchedule}},
			Resources:   corev1.ResourceList{"r": resource.MustParse(value)},
		}
	}
	one := values("1")
	node := &corev1.Node{}
	missing := one.Check(node)
	node.Labels, node.Annotations, node.Spec.Taints, node.Status.Capacity = one.Labels, one.Annotations, one.Taints, one.Resources
	if err := one.Check(node); err != nil {
		t.Error(err)
	}
	for want, err := range map[string]error{
		`annotation a is missing; label l is missing; resource r is missing; taint t=1:NoSchedule is missing`:            missing,
		`annotation a is "1", not "2"; label l is "1", not "2"; resource r is 1, not 2; taint t=2:NoSchedule is missing`: values("2").Check(node),
	} {
		if err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
