package inspect

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

// Action is what happens to a key.
type Action string

// The actions. Hold and Refuse leave the key as it is, and Fail is of a rule.
const (
	Add    Action = "add"
	Change Action = "change"
	Remove Action = "remove"
	Hold   Action = "hold"
	Refuse Action = "refuse"
	Fail   Action = "fail"
)

// Effect is what happens to one key of a node.
type Effect struct {
	Action Action `json:"action"`
	Kind   string `json:"kind"`
	Key    string `json:"key"`
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
	// AfterGrace is true if it happens only when a grace period ends.
	AfterGrace bool `json:"afterGrace,omitempty"`
	// Cause says why a key is held or refused.
	Cause string `json:"cause,omitempty"`
}

// EffectGroup is the nodes to which exactly the same happens.
type EffectGroup struct {
	Nodes   []string `json:"nodes"`
	Effects []Effect `json:"effects"`
}

func notesOf(result plan.Result) (notes []Effect) {
	for _, hold := range result.Next.Holds {
		for _, key := range hold.Keys {
			if hold.Until.IsZero() {
				notes = append(notes, Effect{Action: Hold, Kind: key.Kind.String(), Key: key.Name, Cause: fmt.Sprintf("%s (%s)", hold.Reason, hold.Cause)})
			}
		}
	}
	for _, rejection := range result.Rejected {
		notes = append(notes, Effect{Action: Refuse, Kind: rejection.Key.Kind.String(), Key: rejection.Key.Name, Cause: rejection.Cause.Error()})
	}
	for _, failure := range result.Failures {
		notes = append(notes, Effect{Action: Fail, Kind: "rule", Key: failure.Set.Name + "/" + failure.Rule.Spec.Name, Cause: failure.Err.Error()})
	}
	return notes
}

// keysOn yields all that a Node has, but for the instance's bookkeeping.
func keysOn(node *corev1.Node, instance ledger.Instance) iter.Seq2[ledger.Key, string] {
	return func(yield func(ledger.Key, string) bool) {
		more := true
		for name, value := range node.Labels {
			more = more && yield(ledger.Key{Kind: ledger.Label, Name: name}, value)
		}
		for name, value := range node.Annotations {
			more = more && (instance.Owns(name) || yield(ledger.Key{Kind: ledger.Annotation, Name: name}, value))
		}
		for name, quantity := range node.Status.Capacity {
			more = more && yield(ledger.Key{Kind: ledger.Resource, Name: string(name)}, quantity.String())
		}
		for _, taint := range node.Spec.Taints {
			more = more && yield(ledger.TaintKey(taint), taint.Value)
		}
	}
}

func difference(before, after *corev1.Node, instance ledger.Instance) (effects []Effect) {
	if before == after {
		return nil
	}
	for key, value := range keysOn(after, instance) {
		if old, found := key.ValueOn(before); !found {
			effects = append(effects, Effect{Action: Add, Kind: key.Kind.String(), Key: key.Name, To: value})
		} else if old != value {
			effects = append(effects, Effect{Action: Change, Kind: key.Kind.String(), Key: key.Name, From: old, To: value})
		}
	}
	for key, old := range keysOn(before, instance) {
		if _, stays := key.ValueOn(after); !stays {
			effects = append(effects, Effect{Action: Remove, Kind: key.Kind.String(), Key: key.Name, From: old})
		}
	}
	return effects
}

// fate is a node without a change and with it, now and once the change's grace periods are over.
type fate struct{ before, after, beforeLater, afterLater outcome }

func (f fate) effects(instance ledger.Instance) []Effect {
	effects := difference(f.before.node, f.after.node, instance)
	if f.after.node != f.afterLater.node || f.before.node != f.beforeLater.node {
		for _, effect := range difference(f.beforeLater.node, f.afterLater.node, instance) {
			if !slices.Contains(effects, effect) {
				effect.AfterGrace = true
				effects = append(effects, effect)
			}
		}
	}
	for _, note := range f.afterLater.notes {
		if !slices.Contains(f.beforeLater.notes, note) {
			effects = append(effects, note)
		}
	}
	order := []Action{Remove, Change, Add, Hold, Refuse, Fail}
	slices.SortFunc(effects, func(a, b Effect) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Action), slices.Index(order, b.Action)),
			cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Key, b.Key), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.To, b.To))
	})
	return effects
}

// groupEffects puts the largest group first.
func groupEffects(fates []fate, effects [][]Effect) []EffectGroup {
	all, places := []EffectGroup{}, map[string]int{}
	for i, f := range fates {
		if len(effects[i]) == 0 {
			continue
		}
		id := fmt.Sprintf("%#v", effects[i])
		if _, found := places[id]; !found {
			places[id], all = len(all), append(all, EffectGroup{Effects: effects[i]})
		}
		all[places[id]].Nodes = append(all[places[id]].Nodes, f.before.node.Name)
	}
	slices.SortStableFunc(all, func(a, b EffectGroup) int { return cmp.Compare(len(b.Nodes), len(a.Nodes)) })
	return all
}
