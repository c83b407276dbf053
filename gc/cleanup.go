package gc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/holdfast-k8s/holdfast/internal/kube"
)

// settleTime is how long a running master or worker is given to show itself by putting something back.
const settleTime = time.Second

// Outcome is how a cleanup went.
type Outcome struct {
	// Nodes and Objects count what was cleaned and deleted.
	Nodes, Objects int
	Failures       []Failure
	// Returned names the Nodes and objects that did not fail, and yet were found with Holdfast's work afterwards.
	Returned []string
}

// Run carries out the plan, past any failure. It calls progress, never concurrently, with the number of
// Steps that are done. An error means that it was interrupted, or could not check its work; the outcome still counts.
func (c *Cleanup) Run(ctx context.Context, progress func(done int)) (Outcome, error) {
	var (
		outcome Outcome
		mu      sync.Mutex
		done    int
	)
	step := func(count *int, err error) error {
		mu.Lock()
		defer mu.Unlock()
		if err == nil && count != nil {
			*count++
		}
		done++
		progress(done)
		return err
	}
	deleteObject := func(object Object) error {
		err := object.delete(ctx, c.client.Metadata)
		if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
			return step(nil, nil) // What is there now is not what the plan showed.
		}
		return step(&outcome.Objects, err)
	}
	// Reports go first, or a master would label the Nodes from them again.
	outcome.Failures = slices.Concat(
		inParallel(ctx, c.Objects, deleteObject),
		inParallel(ctx, c.Nodes, func(node string) error { return step(&outcome.Nodes, c.eraser().erase(ctx, node)) }),
		inParallel(ctx, c.Leases, deleteObject),
	)
	if !kube.Sleep(ctx, settleTime) {
		outcome.Failures = slices.DeleteFunc(outcome.Failures, func(f Failure) bool { return errors.Is(f.Err, ctx.Err()) })
		return outcome, fmt.Errorf("interrupted; run it again to finish: %w", ctx.Err())
	}
	var err error
	if outcome.Returned, err = c.returned(ctx, outcome.Failures); err != nil {
		return outcome, fmt.Errorf("checking that nothing came back: %w", err)
	}
	return outcome, nil
}

func (c *Cleanup) returned(ctx context.Context, failures []Failure) ([]string, error) {
	after := &Cleanup{Scope: c.Scope, client: c.client}
	if err := after.survey(ctx); err != nil {
		return nil, err
	}
	names := after.Nodes
	for _, object := range after.Objects {
		names = append(names, object.String())
	}
	failed := map[string]bool{}
	for _, failure := range failures {
		failed[failure.Name] = true
	}
	return slices.DeleteFunc(names, func(name string) bool { return failed[name] }), nil
}
