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
)

// litter is a kind of object that tests leave behind.
type litter struct {
	resource schema.GroupVersionResource
	filter   metav1.ListOptions
}

// allLitter is in order of deletion: what could refuse a deletion first, and owners before what they make.
func allLitter() []litter {
	notBuiltIn := metav1.ListOptions{LabelSelector: "!kubernetes.io/bootstrapping"}
	return []litter{
		{resource: admissionv1.SchemeGroupVersion.WithResource("validatingadmissionpolicybindings")},
		{resource: admissionv1.SchemeGroupVersion.WithResource("validatingadmissionpolicies")},
		{resource: appsv1.SchemeGroupVersion.WithResource("deployments")},
		{resource: appsv1.SchemeGroupVersion.WithResource("replicasets")},
		{resource: appsv1.SchemeGroupVersion.WithResource("daemonsets")},
		{resource: batchv1.SchemeGroupVersion.WithResource("jobs")},
		{resource: corev1.SchemeGroupVersion.WithResource("nodes")},
		{resource: corev1.SchemeGroupVersion.WithResource("pods")},
		{resource: rbacv1.SchemeGroupVersion.WithResource("clusterrolebindings"), filter: notBuiltIn},
		{resource: rbacv1.SchemeGroupVersion.WithResource("clusterroles"), filter: notBuiltIn},
		{resource: NodeFeatures}, {resource: NodeFeatureRules}, {resource: NodeFeatureGroups},
	}
}

// reset leaves old namespaces in place: deleting one keeps the control plane busy for seconds.
func (e *Env) reset() {
	e.t.Helper()
	e.Must(e.startEtcd(e.Ctx))
	e.StartAPIServer()
	e.InstallCRDs()
	for _, kind := range allLitter() {
		e.wait("the deletion of all "+kind.resource.Resource, func(ctx context.Context) error {
			return e.deleteAll(ctx, kind)
		})
	}
}

// deleteAll returns nil only if there was nothing to delete.
func (c *Cluster) deleteAll(ctx context.Context, kind litter) error {
	client := c.Dynamic.Resource(kind.resource)
	one := kind.filter
	one.Limit = 1
	list, err := client.List(ctx, one)
	if err != nil || len(list.Items) == 0 {
		return err
	}
	first := list.Items[0]
	// By default a Job would wait for its pods to be orphaned.
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if err := client.Namespace(first.GetNamespace()).DeleteCollection(ctx, now, kind.filter); err != nil {
		return err
	}
	return fmt.Errorf("%s is still there, with finalizers %v", first.GetName(), first.GetFinalizers())
}
