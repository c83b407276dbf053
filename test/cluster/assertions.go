package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Values are things that a Node should have. It may have others too.
type Values struct {
	Labels, Annotations map[string]string
	Taints              []corev1.Taint
	// Resources are looked for in status.capacity.
	Resources corev1.ResourceList
}

// Check is a condition: it returns nil if the Node has all the values, or says what differs.
func (v Values) Check(node *corev1.Node) error {
	wrong := slices.Concat(differences("label", v.Labels, node.Labels), differences("annotation", v.Annotations, node.Annotations))
	for _, want := range v.Taints {
		if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&want) && t.Value == want.Value }) {
			wrong = append(wrong, "taint "+want.ToString()+" is missing")
		}
	}
	for name, want := range v.Resources {
		if got, ok := node.Status.Capacity[name]; !ok {
			wrong = append(wrong, fmt.Sprintf("resource %s is missing", name))
		} else if !got.Equal(want) {
			wrong = append(wrong, fmt.Sprintf("resource %s is %s, not %s", name, &got, &want))
		}
	}
	if len(wrong) == 0 {
		return nil
	}
	slices.Sort(wrong)
	return errors.New(strings.Join(wrong, "; "))
}

func (v Values) empty() bool {
	return len(v.Labels)+len(v.Annotations)+len(v.Taints)+len(v.Resources) == 0
}

func differences(kind string, wanted, actual map[string]string) (wrong []string) {
	for key, want := range wanted {
		if got, ok := actual[key]; !ok {
			wrong = append(wrong, fmt.Sprintf("%s %s is missing", kind, key))
		} else if got != want {
			wrong = append(wrong, fmt.Sprintf("%s %s is %q, not %q", kind, key, got, want))
		}
	}
	return wrong
}

// Condition returns nil if it holds for a Node, or says why not.
type Condition func(*corev1.Node) error

// HasLabel holds if the Node has the label, with any value.
func HasLabel(key string) Condition {
	return func(node *corev1.Node) error { return checkKey("label", node.Labels, key, true) }
}

// LacksLabel holds if the Node does not have the label.
func LacksLabel(key string) Condition {
	return func(node *corev1.Node) error { return checkKey("label", node.Labels, key, false) }
}

// HasAnnotation holds if the Node has the annotation, with any value.
func HasAnnotation(key string) Condition {
	return func(node *corev1.Node) error { return checkKey("annotation", node.Annotations, key, true) }
}

// LacksAnnotation holds if the Node does not have the annotation.
func LacksAnnotation(key string) Condition {
	return func(node *corev1.Node) error { return checkKey("annotation", node.Annotations, key, false) }
}

func checkKey(kind string, values map[string]string, key string, want bool) error {
	switch value, present := values[key]; {
	case present == want:
		return nil
	case present:
		return fmt.Errorf("%s %s is there, as %q", kind, key, value)
	default:
		return fmt.Errorf("%s %s is missing", kind, key)
	}
}

func (r Revision) check(condition Condition) error {
	if r.Node == nil {
		return errors.New("the Node does not exist")
	}
	return condition(r.Node)
}

// Latest returns the Node's present revision.
func (r *Recorder) Latest() Revision {
	r.env.t.Helper()
	revisions := r.Revisions()
	return revisions[len(revisions)-1]
}

// CountSince returns how many revisions have followed one.
func (r *Recorder) CountSince(from Revision) int {
	r.env.t.Helper()
	return r.Latest().Index - from.Index
}

// WaitFor returns the first revision, from the present one on, for which the condition holds.
func (r *Recorder) WaitFor(what string, condition Condition) Revision {
	r.env.t.Helper()
	return r.WaitForSince(r.Latest(), what, condition)
}

// WaitForSince is WaitFor from an earlier revision on, for a state that may already have passed.
func (r *Recorder) WaitForSince(from Revision, what string, condition Condition) (found Revision) {
	r.env.t.Helper()
	r.env.wait(what+" on Node "+r.name, func(context.Context) error {
		revisions, _, err := r.state()
		if err != nil {
			return err
		}
		for _, found = range revisions[from.Index:] {
			if err = found.check(condition); err == nil {
				return nil
			}
		}
		from = found
		return err
	})
	return found
}

// AssertKept fails the test unless the Node had the values in every revision, from one until now.
func (r *Recorder) AssertKept(from Revision, values Values) {
	r.env.t.Helper()
	if values.empty() {
		r.env.t.Fatalf("AssertKept was given nothing to check")
	}
	r.AssertAlways(from, values.Check)
}

// AssertAlways fails the test unless the condition held in every revision, from one until now.
func (r *Recorder) AssertAlways(from Revision, condition Condition) {
	r.env.t.Helper()
	since := r.Revisions()[from.Index:]
	for i, revision := range since {
		if err := revision.check(condition); err != nil {
			r.env.t.Fatalf("Node %s, in revision %d of %d, at %s: %v", r.name, i+1, len(since), revision.Seen.Format("15:04:05.000"), err)
		}
	}
}
