package cluster

import (
	"context"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/holdfast-k8s/holdfast/api/v1alpha1"
)

// litter is a kind of object that tests leave behind.
type litter struct {
	resource     schema.GroupVersionResource
	filter       metav1.ListOptions
	graceSeconds int64
}

// reset leaves old namespaces in place: deleting one keeps the control plane busy for seconds.
func (e *Env) reset() {
	e.t.Helper()
	e.Must(e.startEtcd(e.Ctx))
	e.StartAPIServer()
	// First what could refuse a deletion, then what would replace pods.
	e.deleteAll(
		litter{resource: admissionv1.SchemeGroupVersion.WithResource("validatingadmissionpolicybindings")},
		litter{resource: admissionv1.SchemeGroupVersion.WithResource("validatingadmissionpolicies")},
		litter{resource: appsv1.SchemeGroupVersion.WithResource("deployments")},
		litter{resource: appsv1.SchemeGroupVersion.WithResource("replicasets")},
		litter{resource: appsv1.SchemeGroupVersion.WithResource("daemonsets")},
		litter{resource: appsv1.SchemeGroupVersion.WithResource("statefulsets")},
		litter{resource: batchv1.SchemeGroupVersion.WithResource("jobs")},
	)
	if e.hasRealNode() {
		e.drainRealNode()
	}
	e.removeTopologyCRD()
	e.InstallCRDs()
	notBuiltIn := metav1.ListOptions{LabelSelector: "!kubernetes.io/bootstrapping"}
	e.deleteAll(
		litter{resource: corev1.SchemeGroupVersion.WithResource("nodes")},
		litter{resource: corev1.SchemeGroupVersion.WithResource("pods")},
		litter{resource: rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings"), filter: notBuiltIn},
		litter{resource: rbacv1.SchemeGroupVersion.WithResource("clusterroles"), filter: notBuiltIn},
		litter{resource: NodeFeatures}, litter{resource: NodeFeatureRules}, litter{resource: NodeFeatureGroups}, litter{resource: v1alpha1.FeatureSets},
	)
	if e.hasRealNode() {
		e.restoreRealNode()
	}
}

func (e *Env) deleteAll(kinds ...litter) {
	e.t.Helper()
	for _, kind := range kinds {
		e.wait("the deletion of all "+kind.resource.Resource, func(ctx context.Context) error {
			return e.deleteSome(ctx, kind)
		})
	}
}

// deleteSome returns nil only if there was nothing to delete.
func (c *Cluster) deleteSome(ctx context.Context, kind litter) error {
	client := c.Dynamic.Resource(kind.resource)
	one := kind.filter
	one.Limit = 1
	list, err := client.List(ctx, one)
	if err != nil || len(list.Items) == 0 {
		return err
	}
	first := list.Items[0]
	// By default a Job would wait for its pods to be orphaned.
	options := metav1.DeleteOptions{GracePeriodSeconds: &kind.graceSeconds, PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if err := client.Namespace(first.GetNamespace()).DeleteCollection(ctx, options, kind.filter); err != nil {
		return err
	}
	return fmt.Errorf("%s is still there, with finalizers %v", first.GetName(), first.GetFinalizers())
}
