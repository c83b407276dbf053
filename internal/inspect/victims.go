package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

// Stranded is a workload that can run on fewer nodes after a change.
type Stranded struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// NodesBefore and NodesAfter count where it can run, and Lost names where it no longer can.
	NodesBefore int      `json:"nodesBefore"`
	NodesAfter  int      `json:"nodesAfter"`
	Lost        []string `json:"lost"`
}

// Evicted is a pod that a new NoExecute taint drives from its node.
type Evicted struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Node      string `json:"node"`
	Taint     string `json:"taint"`
	// AfterSeconds is set if the pod tolerates the taint for a while.
	AfterSeconds *int64 `json:"afterSeconds,omitempty"`
}

// impact judges workloads against the nodes that a change touches.
type impact struct {
	all, touched []fate
	// keys are the labels and resources that change, and taints is true if a node gains a taint that keeps pods off.
	keys   map[string]bool
	taints bool
	// evicting has the new NoExecute taints of each node.
	evicting map[string][]corev1.Taint
	// verdicts remembers by a placement's text, since many workloads have the same.
	verdicts map[string]*Stranded
}

func newImpact(fates []fate, effects [][]Effect) *impact {
	im := &impact{all: fates, keys: map[string]bool{}, evicting: map[string][]corev1.Taint{}, verdicts: map[string]*Stranded{}}
	for i, f := range fates {
		touched := false
		for _, e := range effects[i] {
			touched = im.note(f.afterLater.node, e) || touched
		}
		if touched {
			im.touched = append(im.touched, f)
		}
	}
	return im
}

// note reports whether an effect can matter to a pod. A new label can, through NotIn and DoesNotExist.
func (im *impact) note(node *corev1.Node, e Effect) bool {
	switch {
	case e.Action == Hold || e.Action == Refuse || e.Kind == ledger.Annotation.String():
		return false
	case e.Kind != ledger.Taint.String():
		im.keys[e.Key] = true
		return true
	}
	for _, taint := range node.Spec.Taints {
		if ledger.TaintKey(taint).Name != e.Key || taint.Effect == corev1.TaintEffectPreferNoSchedule {
			continue
		}
		if im.taints = true; taint.Effect == corev1.TaintEffectNoExecute {
			im.evicting[node.Name] = append(im.evicting[node.Name], taint)
		}
	}
	return true
}

func (s *Snapshot) findVictims(ctx context.Context, p *Preview, fates []fate, effects [][]Effect) error {
	p.Stranded, p.Evicted = []Stranded{}, []Evicted{}
	im := newImpact(fates, effects)
	if len(im.touched) == 0 {
		return nil
	}
	err := s.eachWorkload(ctx, func(kind string, object metav1.Object, pod *corev1.PodSpec) {
		if verdict := im.judge(pod); verdict != nil {
			stranded := *verdict
			stranded.Kind, stranded.Namespace, stranded.Name = kind, object.GetNamespace(), object.GetName()
			p.Stranded = append(p.Stranded, stranded)
		}
	}, func(pod *corev1.Pod) {
		if evicted, found := eviction(pod, im.evicting[pod.Spec.NodeName]); found {
			p.Evicted = append(p.Evicted, evicted)
		}
	})
	if err != nil {
		return fmt.Errorf("looking for workloads that would be stranded: %w", err)
	}
	slices.SortStableFunc(p.Stranded, func(a, b Stranded) int { return cmp.Compare(a.NodesAfter, b.NodesAfter) })
	return nil
}

// judge returns nil if a pod loses no node. One that chooses no nodes counts only if it loses them all.
func (im *impact) judge(pod *corev1.PodSpec) *Stranded {
	p := placementOf(pod)
	if !im.taints && !slices.ContainsFunc(p.keys, func(key string) bool { return im.keys[key] }) {
		return nil
	}
	verdict, known := im.verdicts[p.text]
	if known {
		return verdict
	}
	verdict = &Stranded{}
	for _, f := range im.touched {
		if p.fits(f.beforeLater.node) && !p.fits(f.afterLater.node) {
			verdict.Lost = append(verdict.Lost, f.before.node.Name)
		}
	}
	if verdict.Lost != nil {
		for _, f := range im.all {
			verdict.NodesBefore += oneIf(p.fits(f.beforeLater.node))
			verdict.NodesAfter += oneIf(p.fits(f.afterLater.node))
		}
	}
	if verdict.Lost == nil || len(p.keys) == 0 && verdict.NodesAfter > 0 {
		verdict = nil
	}
	im.verdicts[p.text] = verdict
	return verdict
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
