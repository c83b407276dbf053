package gc

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"

	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

const erasers = 10

// eraser takes one instance's work off Nodes.
type eraser struct {
	nodes    *kube.NodeClient
	instance ledger.Instance
}

// survey visits the Nodes that have something to erase, and counts all. A name narrows it to that Node.
func (e eraser) survey(ctx context.Context, name string, visit func(node string, removed []ledger.Key)) (count int, err error) {
	options := metav1.ListOptions{Limit: defaultPageSize}
	if name != "" {
		options.FieldSelector = kube.Named(name)
	}
	err = kube.Each(ctx, e.nodes, options, func(node *corev1.Node) {
		count++
		if patches := e.instance.Erase(node); len(patches) > 0 {
			visit(node.Name, removedKeys(node, patches))
		}
	})
	if err != nil {
		return 0, fmt.Errorf("listing nodes: %w", err)
	}
	return count, nil
}

// removedKeys returns what patches take off a node.
func removedKeys(node *corev1.Node, patches []ledger.Patch) []ledger.Key {
	removed := map[ledger.Key]bool{}
	for _, patch := range patches {
		for kind, changes := range map[ledger.Kind]map[string]*string{
			ledger.Label: patch.Labels, ledger.Annotation: patch.Annotations, ledger.Resource: patch.Resources,
		} {
			for name, value := range changes {
				key := ledger.Key{Kind: kind, Name: name}
				if _, found := key.ValueOn(node); found && value == nil {
					removed[key] = true
				}
			}
		}
		for _, taint := range node.Spec.Taints {
			if patch.Taints != nil && !slices.ContainsFunc(*patch.Taints, func(kept corev1.Taint) bool { return kept.MatchTaint(&taint) }) {
				removed[ledger.TaintKey(taint)] = true
			}
		}
	}
	return slices.Collect(maps.Keys(removed))
}

// erase reads the Node anew for each attempt. One that has left is as clean as it can be.
func (e eraser) erase(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*kube.RequestTimeout)
	defer cancel()
	err := retry.RetryOnConflict(wait.Backoff{Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 1, Steps: 12}, func() error {
		node, err := e.nodes.Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			_, err = ledger.Write(ctx, e.nodes, node, e.instance.Erase(node))
		}
		return err
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Failure is a Node or object that could not be cleaned up.
type Failure struct {
	Name string
	Err  error
}

// inParallel does the work for every item, and returns the failures in the order of the items.
func inParallel[T any](ctx context.Context, items []T, work func(T) error) []Failure {
	errs := make([]error, len(items))
	workqueue.ParallelizeUntil(ctx, erasers, len(items), func(i int) { errs[i] = work(items[i]) })
	var failures []Failure
	for i, err := range errs {
		if err != nil {
			failures = append(failures, Failure{fmt.Sprint(items[i]), err})
		}
	}
	return failures
}
