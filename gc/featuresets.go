package gc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/api/v1alpha1"
)

const featureSetKind = "FeatureSet"

// setsInUse has the FeatureSets that reports name, as namespace and name.
type setsInUse map[[2]string]bool

func (u setsInUse) add(report metav1.Object) {
	if name := report.GetAnnotations()[api.FeatureSetAnnotation]; name != "" {
		u[[2]string{report.GetNamespace(), name}] = true
	}
}

func (u setsInUse) unused(sets []Object) []Object {
	return slices.DeleteFunc(sets, func(set Object) bool { return u[[2]string{set.Namespace, set.Name}] })
}

// listSets returns none where the CRD or the right is missing, as it is under NFD's chart.
func listSets(ctx context.Context, client metadata.Interface, namespace string) (sets []Object, err error) {
	err = eachLive(ctx, client, v1alpha1.FeatureSets, namespace, metav1.ListOptions{Limit: defaultPageSize}, func(found metav1.Object) {
		sets = append(sets, newObject(featureSetKind, v1alpha1.FeatureSets, found))
	})
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	return sets, nil
}

// deleteSets deletes those that are past the grace. Should a worker begin to refer to one just then,
// it goes back to inline, and its labels are held meanwhile.
func (s *sweeper) deleteSets(ctx context.Context, unused []Object) error {
	var errs []error
	ripe, _ := byAge(unused, s.cfg.NodeGrace, time.Now())
	for _, set := range ripe {
		switch err := set.delete(ctx, s.client); {
		case err == nil:
			s.metrics.deleted.WithLabelValues(set.Kind).Inc()
			klog.InfoS("Deleted a FeatureSet that no report names", "object", klog.KRef(set.Namespace, set.Name))
		case !apierrors.IsNotFound(err) && !apierrors.IsConflict(err):
			s.metrics.failed.WithLabelValues(set.Kind).Inc()
			errs = append(errs, fmt.Errorf("deleting %s: %w", set, err))
		}
	}
	return errors.Join(errs...)
}

// surveySets adds the sets that no report names once those in scope are gone.
func (c *Cleanup) surveySets(ctx context.Context) error {
	sets, err := listSets(ctx, c.client.Metadata, c.Scope.Namespace)
	if err != nil || len(sets) == 0 {
		return err
	}
	inUse := setsInUse{}
	err = nodeFeatures.each(ctx, c.client.Metadata, c.Scope.Namespace, metav1.ListOptions{Limit: defaultPageSize}, func(node string, found metav1.Object) {
		if !c.Scope.deletes(nodeFeatures, node, found) {
			inUse.add(found)
		}
	})
	c.Objects = append(c.Objects, inUse.unused(sets)...)
	return err
}
