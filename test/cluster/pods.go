package cluster

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const daemonSetLabel = "app"

func podSpec() corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "holdfast.invalid/never-pulled"}}}
}

// CreateDaemonSet creates a DaemonSet that, like the worker's, tolerates every taint.
func (e *Env) CreateDaemonSet(name string, edits ...func(*appsv1.DaemonSet)) *appsv1.DaemonSet {
	e.t.Helper()
	set := &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{daemonSetLabel: name}},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{daemonSetLabel: name}},
				Spec:       podSpec(),
			},
		},
	}
	set.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	for _, edit := range edits {
		edit(set)
	}
	set, err := e.Client.AppsV1().DaemonSets(e.Namespace).Create(e.Ctx, set, metav1.CreateOptions{})
	e.Must(err)
	return set
}

// WaitForDaemonPod waits until a DaemonSet has a running pod on a node that is not being deleted.
func (e *Env) WaitForDaemonPod(daemonSet, node string) (pod *corev1.Pod) {
	e.t.Helper()
	e.wait(fmt.Sprintf("a pod of %s on %s", daemonSet, node), func(ctx context.Context) error {
		pods, err := e.daemonPods(ctx, daemonSet)
		if err != nil {
			return err
		}
		for i := range pods.Items {
			pod = &pods.Items[i]
			if pod.Spec.NodeName == node && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil {
				return nil
			}
		}
		return fmt.Errorf("none among its %d pods", len(pods.Items))
	})
	return pod
}

// DeleteDaemonSet deletes a DaemonSet, and waits until the garbage collector has deleted its pods.
func (e *Env) DeleteDaemonSet(name string) {
	e.t.Helper()
	e.Must(e.Client.AppsV1().DaemonSets(e.Namespace).Delete(e.Ctx, name, metav1.DeleteOptions{}))
	e.wait("the pods of "+name+" to go", func(ctx context.Context) error {
		pods, err := e.daemonPods(ctx, name)
		if err == nil && len(pods.Items) > 0 {
			return fmt.Errorf("%d are left", len(pods.Items))
		}
		return err
	})
}

func (e *Env) daemonPods(ctx context.Context, daemonSet string) (*corev1.PodList, error) {
	return e.Client.CoreV1().Pods(e.Namespace).List(ctx, metav1.ListOptions{LabelSelector: daemonSetLabel + "=" + daemonSet})
}

// CreatePod creates a pod with a nodeSelector, and does not wait.
func (e *Env) CreatePod(name string, nodeSelector map[string]string, edits ...func(*corev1.Pod)) *corev1.Pod {
	e.t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: podSpec()}
	pod.Spec.NodeSelector = nodeSelector
	for _, edit := range edits {
		edit(pod)
	}
	pod, err := e.Client.CoreV1().Pods(e.Namespace).Create(e.Ctx, pod, metav1.CreateOptions{})
	e.Must(err)
	return pod
}

// SchedulePod creates a pod with a nodeSelector, and returns it once it has a node.
func (e *Env) SchedulePod(name string, nodeSelector map[string]string) *corev1.Pod {
	e.t.Helper()
	return e.WaitScheduled(e.CreatePod(name, nodeSelector).Name)
}

// WaitScheduled waits until the scheduler has given a pod a node.
func (e *Env) WaitScheduled(name string) (pod *corev1.Pod) {
	e.t.Helper()
	e.wait("pod "+name+" to be scheduled", func(ctx context.Context) (err error) {
		pod, err = e.Client.CoreV1().Pods(e.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err == nil && pod.Spec.NodeName == "" {
			return fmt.Errorf("it has no node: %s", refusal(pod))
		}
		return err
	})
	return pod
}

// WaitUnschedulable waits until the scheduler has found no node for a pod, and returns its reason.
func (e *Env) WaitUnschedulable(name string) (reason string) {
	e.t.Helper()
	e.wait("pod "+name+" to be refused", func(ctx context.Context) error {
		pod, err := e.Client.CoreV1().Pods(e.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if pod.Spec.NodeName != "" {
			return finalError{errors.New("it was scheduled on " + pod.Spec.NodeName)}
		}
		if reason = refusal(pod); reason == "" {
			return errors.New("the scheduler has not tried it")
		}
		return nil
	})
	return reason
}

func refusal(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
			return condition.Message
		}
	}
	return ""
}

// DeletePod deletes a pod, and waits until it is gone.
func (e *Env) DeletePod(pod *corev1.Pod) {
	e.t.Helper()
	pods := e.Client.CoreV1().Pods(pod.Namespace)
	e.Must(pods.Delete(e.Ctx, pod.Name, metav1.DeleteOptions{}))
	e.wait("pod "+pod.Name+" to go", func(ctx context.Context) error {
		current, err := pods.Get(ctx, pod.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			return nil
		case err == nil && current.UID == pod.UID:
			return errors.New("it is still there")
		}
		return err
	})
}
