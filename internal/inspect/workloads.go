package inspect

import (
	"cmp"
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/internal/kube"
)

// eachWorkload visits whatever makes pods, and as a workload too each pod that none of those has made.
// Before any DaemonSet, it shows every unfinished pod to visitPod.
func (s *Snapshot) eachWorkload(ctx context.Context, visit func(kind string, object metav1.Object, pod *corev1.PodSpec), visitPod func(*corev1.Pod)) error {
	s.Progress.Begin("Reading workloads and pods", 0)
	page := metav1.ListOptions{Limit: pageSize}
	live := func(kind string, object metav1.Object, pod *corev1.PodSpec, unlessOwnedBy ...string) {
		s.Progress.Advance()
		if owner := metav1.GetControllerOfNoCopy(object); object.GetDeletionTimestamp() == nil && (owner == nil || !slices.Contains(unlessOwnedBy, owner.Kind)) {
			visit(kind, object, pod)
		}
	}
	return cmp.Or(
		kube.Each(ctx, s.Client.Pods(""), metav1.ListOptions{Limit: pageSize, FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"}, func(pod *corev1.Pod) {
			live("Pod", pod, &pod.Spec, "DaemonSet", "ReplicaSet", "StatefulSet", "Job", "Node")
			if pod.DeletionTimestamp == nil {
				visitPod(pod)
			}
		}),
		kube.Each(ctx, s.Client.DaemonSets(""), page, func(w *appsv1.DaemonSet) { live("DaemonSet", w, &w.Spec.Template.Spec) }),
		kube.Each(ctx, s.Client.Deployments(""), page, func(w *appsv1.Deployment) { live("Deployment", w, &w.Spec.Template.Spec) }),
		kube.Each(ctx, s.Client.StatefulSets(""), page, func(w *appsv1.StatefulSet) { live("StatefulSet", w, &w.Spec.Template.Spec) }),
		kube.Each(ctx, s.Client.ReplicaSets(""), page, func(w *appsv1.ReplicaSet) { live("ReplicaSet", w, &w.Spec.Template.Spec, "Deployment") }),
		kube.Each(ctx, s.Client.CronJobs(""), page, func(w *batchv1.CronJob) { live("CronJob", w, &w.Spec.JobTemplate.Spec.Template.Spec) }),
		kube.Each(ctx, s.Client.Jobs(""), page, func(w *batchv1.Job) {
			if !slices.ContainsFunc(w.Status.Conditions, endsJob) {
				live("Job", w, &w.Spec.Template.Spec)
			}
		}),
	)
}

func endsJob(c batchv1.JobCondition) bool {
	return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
}
