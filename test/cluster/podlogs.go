package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PodLog returns what the only container of a pod on RealNode has written since it last started.
func (e *Env) PodLog(namespace, name string) string {
	e.t.Helper()
	log, err := e.Client.CoreV1().Pods(namespace).GetLogs(name, &corev1.PodLogOptions{}).DoRaw(e.Ctx)
	if err != nil {
		e.t.Fatalf("read the log of pod %s: %v: %s", name, err, log)
	}
	return string(log)
}

// logPods explains a failure. Every pod is the test's own, whatever its namespace.
func (e *Env) logPods() {
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
	defer cancel()
	pods, err := e.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	if err != nil {
		e.t.Logf("list the pods: %v", err)
		return
	}
	for i := range pods.Items {
		e.t.Logf("%s", e.describePod(ctx, &pods.Items[i]))
	}
	// These also tell of pods that could not be created.
	warnings, err := e.Client.CoreV1().Events(e.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=Warning"})
	if err != nil {
		e.t.Logf("list the events: %v", err)
		return
	}
	for _, event := range warnings.Items {
		e.t.Logf("warning about %s %s: %s: %s", event.InvolvedObject.Kind, event.InvolvedObject.Name, event.Reason, event.Message)
	}
}

func (c *Cluster) describePod(ctx context.Context, pod *corev1.Pod) string {
	text := fmt.Sprintf("pod %s/%s on %q: %s %s\n", pod.Namespace, pod.Name, pod.Spec.NodeName, pod.Status.Phase, pod.Status.Message)
	if pod.DeletionTimestamp != nil {
		text += "it is being deleted\n"
	}
	if pod.Spec.NodeName != RealNode {
		return text
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		text += fmt.Sprintf("container %s: %s, ready: %t, restarts: %d\n",
			container.Name, describeState(container.State), container.Ready, container.RestartCount)
		options := &corev1.PodLogOptions{Container: container.Name, TailLines: new(int64(50))}
		// On failure the body says why there is no log.
		log, _ := c.Client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
		text += strings.TrimSpace(string(log)) + "\n"
	}
	return text
}

func describeState(state corev1.ContainerState) string {
	switch {
	case state.Waiting != nil:
		return fmt.Sprintf("waiting (%s %s)", state.Waiting.Reason, state.Waiting.Message)
	case state.Terminated != nil:
		return fmt.Sprintf("exited with %d (%s %s)", state.Terminated.ExitCode, state.Terminated.Reason, state.Terminated.Message)
	}
	return "running"
}
