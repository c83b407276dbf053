package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/client-go/util/workqueue"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

const (
	releaseWriters = 8
	masterWait     = 10 * time.Second
)

// Release is the end of some holds, planned.
type Release struct {
	Preview
	// Held has, by node, the keys that are released, as KIND=NAME.
	Held map[string][]string `json:"held"`
	// Done counts the nodes that were asked for. Waiting is true if the master has not been seen to act.
	Done    int  `json:"done"`
	Waiting bool `json:"waiting,omitempty"`

	snapshot *Snapshot
	names    []string
}

// PlanRelease plans to release the held keys that names pick, by key or by reason, or with no names all.
// Only keys that are held now are named to the master, so a release cannot take any other.
func (s *Snapshot) PlanRelease(ctx context.Context, names []string) (*Release, error) {
	w, err := s.presentWorld(ctx)
	if err != nil {
		return nil, err
	}
	r := &Release{Held: map[string][]string{}, snapshot: s, names: names}
	// Numbers in a group depend on other nodes, which may not have been read.
	w.keepNumbers = true
	var (
		mu            sync.Mutex
		before, asked = make([]outcome, len(s.Nodes)), make([]outcome, len(s.Nodes))
	)
	each(ctx, s.Progress, "Finding holds", len(s.Nodes), func(i int) {
		node := s.Nodes[i]
		result := w.settings.Plan(w.input(node, s.Now))
		if len(result.Patches) > 0 {
			node = ledger.Applied(node, result.Patches...)
		}
		if keys := r.pick(result.Next.Holds); len(keys) > 0 {
			before[i], asked[i].node = outcome{node: node, deadline: result.Deadline, notes: notesOf(result)}, ledger.Applied(node, r.patch(keys))
			mu.Lock()
			defer mu.Unlock()
			r.Held[node.Name] = keys
		} else {
			before[i], asked[i] = outcome{node: node, settled: true}, outcome{node: node, settled: true}
		}
	})
	r.Nodes = len(s.Nodes)
	return r, s.compare(ctx, &r.Preview, w, w, before, w.settle(ctx, "Planning the release", asked, s.Now))
}

func (r *Release) pick(holds []ledger.Hold) (keys []string) {
	for _, hold := range holds {
		for _, key := range hold.Keys {
			if len(r.names) == 0 || slices.ContainsFunc(r.names, func(name string) bool { return name == string(hold.Reason) || key.AnswersTo(name) }) {
				keys = append(keys, key.Exactly())
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

func (r *Release) annotation() string {
	return ledger.Instance(r.snapshot.MasterConfig.Instance).Annotation(ledger.ReleaseAnnotation)
}

func (r *Release) patch(keys []string) ledger.Patch {
	return ledger.Patch{Annotations: map[string]*string{r.annotation(): new(strings.Join(keys, ","))}}
}

// Run asks the master to release the keys, past any node that fails, and waits a little to see it act.
func (r *Release) Run(ctx context.Context) error {
	s := r.snapshot
	nodes := slices.DeleteFunc(slices.Clone(s.Nodes), func(node *corev1.Node) bool { return r.Held[node.Name] == nil })
	errs := make([]error, len(nodes))
	s.Progress.Begin("Releasing", len(nodes))
	workqueue.ParallelizeUntil(ctx, releaseWriters, len(nodes), func(i int) {
		errs[i] = r.ask(ctx, nodes[i])
		s.Progress.Advance()
	})
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("interrupted; run it again to finish: %w", err)
	}
	last, failed := "", []error{}
	for i, err := range errs {
		if err == nil {
			last, r.Done = nodes[i].Name, r.Done+1
		} else {
			failed = append(failed, fmt.Errorf("%s: %w", nodes[i].Name, err))
		}
	}
	if last != "" {
		r.Waiting = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, masterWait, true, func(ctx context.Context) (bool, error) {
			node, err := s.Client.Nodes().Get(ctx, last, metav1.GetOptions{})
			return err == nil && node.Annotations[r.annotation()] == "", err
		}) != nil
	}
	if len(failed) > 0 {
		return fmt.Errorf("%d of %d nodes failed, the first being %w", len(failed), len(nodes), failed[0])
	}
	return nil
}

// ask writes the annotation, unless what Holdfast keeps on the Node has changed since the plan.
func (r *Release) ask(ctx context.Context, node *corev1.Node) error {
	nodes, record := r.snapshot.Client.Nodes(), ledger.Instance(r.snapshot.MasterConfig.Instance).Annotation(ledger.RecordAnnotation)
	planned, stale := node.Annotations[record], false
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if stale {
			fresh, err := nodes.Get(ctx, node.Name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			if node = fresh; node.Annotations[record] != planned {
				return errors.New("its keys have changed meanwhile; run this again")
			}
		}
		stale = true
		_, err := ledger.Write(ctx, nodes, node, []ledger.Patch{r.patch(r.Held[node.Name])})
		return err
	})
}
