package plan_test

import (
	"fmt"
	"testing"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

func TestMergeOrder(t *testing.T) {
	w := newWorld(t)
	w.put("vendor", "2=vendor 3=x")
	w.put("a/0", "3=a.0 4=x")
	w.put(worker, "1=worker 2=x")
	w.put("aaa", "0=first 1=x")
	w.put("b/a", "4=b.a 5=x")
	w.put("z/a", "5=z.a "+ledger.DefaultPrefix+"6=prefixed 6=bare")
	w.expect("0=first 1=worker 2=vendor 3=a.0 4=b.a 5=z.a 6=prefixed")
}

func TestLabelNamespaces(t *testing.T) {
	const all = "own kubernetes.io/a node.kubernetes.io/a k8s.io/a x.feature.node.kubernetes.io/a profile.node.kubernetes.io/a " +
		"notkubernetes.io/a a.example.com/a bad=-x bad/key/name"
	for _, c := range []struct {
		deny, extra []string
		want        string
	}{
		{nil, nil, "own k8s.io/a x.feature.node.kubernetes.io/a profile.node.kubernetes.io/a notkubernetes.io/a a.example.com/a"},
		{[]string{"*.kubernetes.io", "k8s.io", "example.com"}, nil, "notkubernetes.io/a a.example.com/a"},
		{[]string{"*"}, []string{"feature.node.kubernetes.io", "kubernetes.io"}, "own kubernetes.io/a"},
	} {
		w := newWorld(t)
		w.DenyLabelNs, w.ExtraLabelNs = c.deny, c.extra
		w.put(worker, all)
		w.expect(c.want)
		if got, want := len(w.last.Rejected), len(pairs(all))-len(pairs(c.want)); got != want {
			t.Errorf("%d rejections, want %d", got, want)
		}
	}
}

func TestForeignKeys(t *testing.T) {
	for protect, want := range map[bool][2]string{false: {"a=1 b=1", "b=2"}, true: {"a=theirs b=1", "a=theirs b=2"}} {
		w := newWorld(t)
		w.ProtectForeignKeys = protect
		w.Node.Labels = map[string]string{ledger.DefaultPrefix + "a": "theirs"}
		w.put(worker, "a=1 b=1")
		w.expect(want[0])
		w.put(worker, "b=2")
		w.expect(want[1])
	}
}

func TestBareKeysComeAndGo(t *testing.T) {
	w := newWorld(t)
	w.DisableAutoPrefix = true
	w.put(worker, "a")
	if w.expect("a"); w.Node.Labels["a"] != "true" {
		t.Errorf("got %v", w.Node.Labels)
	}
	w.put(worker, "")
	w.expect("")
}

func TestTwoInstancesDoNotFight(t *testing.T) {
	w := newWorld(t)
	as := func(instance ledger.Instance, labels, want string) {
		t.Helper()
		w.Instance = instance
		w.put(worker, labels)
		w.expect(want)
	}
	as("a", "shared=1 x=a", "shared=1 x=a")
	as("b", "shared=1 x=b", "shared=1 x=a")
	as("a", "shared=2", "shared=2")
	as("b", "shared=1 x=b", "shared=2 x=b")
	as("b", "shared=2", "shared=2")
	as("a", "", "shared=2")
	as("b", "", "")
}

func TestABadValueOverridesNothing(t *testing.T) {
	w := newWorld(t)
	w.put(worker, "gpu")
	w.put("vendor", "gpu=not!valid driver")
	w.expect("gpu driver")
}

func TestAnInputOverTheLimitKeepsWhatItHadAndBlocksNothing(t *testing.T) {
	w := newWorld(t)
	w.put(worker, "gpu")
	w.put("vendor", "driver")
	w.expect("gpu driver")
	huge := w.put("vendor", "")
	for i := range 2000 {
		huge.Spec.Labels[fmt.Sprintf("%060d", i)] = "true"
	}
	w.put(worker, "nic")
	w.expect("nic driver", plan.OverLimit)
}
