package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-k8s/holdfast/internal/kube"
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
	case !slices.Contains([]Action{Add, Change, Remove}, e.Action) || e.Kind == ledger.Annotation.String():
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
	if err := s.addUnreadNodes(ctx, im); err != nil {
		return err
	}
	tainted, running := map[string]bool{}, map[types.UID]map[string]bool{}
	for _, f := range im.touched {
		tainted[f.before.node.Name] = len(f.before.node.Spec.Taints) > 0
	}
	err := s.eachWorkload(ctx, func(kind string, object metav1.Object, pod *corev1.PodSpec) {
		if verdict := im.judge(pod, running[object.GetUID()]); verdict != nil {
			stranded := *verdict
			stranded.Kind, stranded.Namespace, stranded.Name = kind, object.GetNamespace(), object.GetName()
			p.Stranded = append(p.Stranded, stranded)
		}
	}, func(pod *corev1.Pod) {
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "DaemonSet" && tainted[pod.Spec.NodeName] {
			if running[owner.UID] == nil {
				running[owner.UID] = map[string]bool{}
			}
			running[owner.UID][pod.Spec.NodeName] = true
		}
		if evicted, found := eviction(pod, im.evicting[pod.Spec.NodeName]); found {
			p.Evicted = append(p.Evicted, evicted)
		}
	})
	if err != nil {
		return fmt.Errorf("looking for workloads that would be stranded: %w", err)
	}
	slices.SortStableFunc(p.Stranded, func(a, b Stranded) int {
		return cmp.Or(cmp.Compare(a.NodesAfter, b.NodesAfter), cmp.Compare(oneIf(a.Kind == "Pod"), oneIf(b.Kind == "Pod")))
	})
	return nil
}

// addUnreadNodes counts the nodes outside a snapshot of some, on which workloads can still run.
func (s *Snapshot) addUnreadNodes(ctx context.Context, im *impact) error {
	if !s.partial {
		return nil
	}
	return kube.Each(ctx, s.Client.Nodes(), metav1.ListOptions{Limit: pageSize}, func(node *corev1.Node) {
		if !slices.ContainsFunc(s.Nodes, func(read *corev1.Node) bool { return read.Name == node.Name }) {
			same := outcome{node: s.nodeReader.Read(node)}
			im.all = append(im.all, fate{same, same, same, same})
		}
	})
}

// judge returns nil if a pod loses no node. One that chooses no nodes counts only if it loses them all.
func (im *impact) judge(pod *corev1.PodSpec, running map[string]bool) *Stranded {
	p := placementOf(pod)
	p.running, p.text = running, fmt.Sprint(p.text, running)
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
