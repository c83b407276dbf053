package gc

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

// Prune removes everything that an instance put on Nodes, and touches nothing else.
// It carries on past a Node that fails, and then returns an error.
func Prune(ctx context.Context, config *rest.Config, instance string) error {
	if err := ledger.Instance(instance).Validate(); err != nil {
		return err
	}
	client, err := kube.NewClient(config, "prune")
	if err != nil {
		return err
	}
	e := eraser{client.Nodes(), ledger.Instance(instance)}
	var marked []string
	_, err = e.survey(ctx, "", func(node string, _ []ledger.Key) { marked = append(marked, node) })
	if err != nil {
		return err
	}
	failures := inParallel(ctx, marked, func(node string) error {
		err := e.erase(ctx, node)
		if err != nil && ctx.Err() == nil {
			klog.ErrorS(err, "Cannot prune a Node", "node", node)
		}
		return err
	})
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("pruning was interrupted, and can be run again: %w", ctx.Err())
	case len(failures) > 0:
		return fmt.Errorf("%d of %d Nodes could not be pruned, the first being %s: %w",
			len(failures), len(marked), failures[0].Name, failures[0].Err)
	}
	klog.InfoS("Pruned", "nodes", len(marked))
	return nil
}
