package cluster

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
)

// kubelet stands in for the kubelets of the Nodes that CreateNode made.
// It reports their pods ready, and finishes their deletion.
type kubelet struct {
	client kubernetes.Interface
	nodes  sync.Map
	stop   func()
}

func startKubelet(client kubernetes.Interface) *kubelet {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	k := &kubelet{client: client, stop: func() { cancel(); running.Wait() }}
	running.Go(func() { wait.UntilWithContext(ctx, k.watchPods, 100*time.Millisecond) })
	return k
}

// watchPods returns on any trouble. The next watch begins with all pods, which is the retry.
func (k *kubelet) watchPods(ctx context.Context) {
	pods, err := k.client.CoreV1().Pods("").Watch(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName!="})
	if err != nil {
		return
	}
	defer pods.Stop()
	for event := range pods.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok {
			return
		}
		if _, ours := k.nodes.Load(pod.Spec.NodeName); !ours || event.Type == watch.Deleted {
			continue
		}
		// After a conflict or a deletion, another event is on its way.
		if err := k.sync(ctx, pod); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return
		}
	}
}

func (k *kubelet) sync(ctx context.Context, pod *corev1.Pod) error {
	pods := k.client.CoreV1().Pods(pod.Namespace)
	if pod.DeletionTimestamp != nil {
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)),
			Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
		})
	}
	if pod.Status.Phase != corev1.PodPending {
		return nil
	}
	pod.Status.Phase = corev1.PodRunning
	pod.Status.Conditions = append(pod.Status.Conditions,
		corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
	_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return err
}
