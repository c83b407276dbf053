package gc

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/kube"
)

const (
	// A list by label makes the server look at every object, so nodes that leave together share one.
	// This many names keep its URL under the 8 KiB that proxies allow.
	batchSize = 100
	// gatherTime lets departures pile up into a batch.
	gatherTime = 500 * time.Millisecond
	collectors = 4
)

// collector deletes the objects of nodes whose grace has run out.
type collector struct {
	cfg      Config
	client   metadata.Interface
	nodes    *nodeMirror
	departed *departures
	metrics  metrics
}

func (c *collector) run(ctx context.Context) {
	for ctx.Err() == nil {
		batch, next := c.departed.due(time.Now(), batchSize)
		if len(batch) > 0 {
			c.collectBatch(ctx, batch)
			kube.Sleep(ctx, gatherTime)
			continue
		}
		var timeout <-chan time.Time
		if !next.IsZero() {
			timeout = time.After(time.Until(next))
		}
		select {
		case <-ctx.Done():
		case <-c.departed.added:
		case <-timeout:
		}
	}
}

func (c *collector) collectBatch(ctx context.Context, batch []*departure) {
	// A kind that cannot be listed does not keep the objects of the others.
	objects, listErr := c.objectsOf(ctx, batch)
	if listErr != nil && ctx.Err() == nil {
		klog.ErrorS(listErr, "Cannot look for the objects of departed nodes, and will try again", "nodes", len(batch))
	}
	workqueue.ParallelizeUntil(ctx, collectors, len(batch), func(i int) {
		gone := batch[i]
		ripe, again := byAge(objects[gone.node], c.cfg.NodeGrace, time.Now())
		err := c.collect(ctx, gone, ripe)
		if err != nil && ctx.Err() == nil {
			klog.ErrorS(err, "Cannot delete the objects of a departed node, and will try again", "node", gone.node)
		}
		c.departed.settle(gone, time.Now(), again, errors.Join(listErr, err))
	})
}

func (c *collector) objectsOf(ctx context.Context, batch []*departure) (map[string][]Object, error) {
	// Without a current cache, a node may have come and gone again unseen.
	if err := c.nodes.Current(); err != nil {
		return nil, err
	}
	names := make([]string, len(batch))
	for i, gone := range batch {
		names[i] = gone.node
	}
	objects := map[string][]Object{}
	var errs []error
	for _, k := range kinds {
		options := metav1.ListOptions{Limit: c.cfg.ListSize}
		k.narrow(&options, names)
		errs = append(errs, k.each(ctx, c.client, metav1.NamespaceAll, options, func(node string, found metav1.Object) {
			objects[node] = append(objects[node], newObject(k.name, k.resource, found))
		}))
	}
	return objects, errors.Join(errs...)
}

// byAge returns the objects that have existed for the grace, and when the first of the others will have.
// A young object may be that of a node which is about to register.
func byAge(objects []Object, grace time.Duration, now time.Time) (ripe []Object, again time.Time) {
	for _, object := range objects {
		// The server cuts creation times to whole seconds.
		ripens := object.created.Add(grace + time.Second)
		switch {
		case grace == 0 || !ripens.After(now):
			ripe = append(ripe, object)
		case again.IsZero() || ripens.Before(again):
			again = ripens
		}
	}
	return ripe, again
}

// collect must be given objects that were listed before it was called. The live read then proves that
// each version was written before a moment without the Node, and the preconditions spare any later one.
func (c *collector) collect(ctx context.Context, gone *departure, objects []Object) error {
	if len(objects) == 0 {
		return nil
	}
	if exists, err := c.existsNow(ctx, gone.node); exists || err != nil {
		return err
	}
	var errs []error
	for _, object := range objects {
		if !c.departed.lasts(gone) {
			break
		}
		err := object.delete(ctx, c.client)
		switch {
		case err == nil:
			c.metrics.deleted.WithLabelValues(object.Kind).Inc()
			klog.InfoS("Deleted an object of a departed node", "kind", object.Kind,
				"object", klog.KRef(object.Namespace, object.Name), "node", gone.node)
		case apierrors.IsNotFound(err):
		case apierrors.IsConflict(err):
			errs = append(errs, fmt.Errorf("%s was written just now", object))
		default:
			c.metrics.failed.WithLabelValues(object.Kind).Inc()
			errs = append(errs, fmt.Errorf("deleting %s: %w", object, err))
		}
	}
	return errors.Join(errs...)
}

// existsNow asks the server, with a list because NFD's role for gc has no get.
func (c *collector) existsNow(ctx context.Context, node string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	found, err := c.client.Resource(kube.Nodes).List(ctx, metav1.ListOptions{FieldSelector: kube.Named(node)})
	if err != nil {
		return false, fmt.Errorf("confirming that the Node is gone: %w", err)
	}
	return len(found.Items) > 0, nil
}
