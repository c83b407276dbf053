package inspect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/kube"
)

// Daemons says which of them run.
type Daemons struct {
	// Masters counts those that are ready, and is -1 if there is neither a Deployment nor a Lease to tell.
	Masters int `json:"masters"`
	// Leader is the node of the master that holds the Lease.
	Leader string `json:"leader,omitempty"`
	// Workers counts those that are ready, and is -1 without a DaemonSet.
	Workers       int      `json:"workers"`
	WithoutWorker []string `json:"withoutWorker"`
}

func (s *Snapshot) daemons(ctx context.Context, covered func(*corev1.Node) bool) (Daemons, error) {
	d := Daemons{Masters: -1, Workers: -1, WithoutWorker: []string{}}
	switch lease, err := s.Client.Leases(s.Namespace).Get(ctx, api.LeaseName, metav1.GetOptions{}); {
	case err == nil && kube.IsHeld(lease.Spec, s.Now):
		d.Masters = 1
		d.Leader, _, _ = strings.Cut(ptr.Deref(lease.Spec.HolderIdentity, ""), "_")
	case err == nil:
		d.Masters = 0
	case !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err):
		return d, err
	}
	if s.Deployment != nil {
		d.Masters = int(s.Deployment.Status.ReadyReplicas)
	}
	if s.DaemonSet == nil {
		return d, nil
	}
	running := map[string]bool{}
	options := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(s.DaemonSet.Spec.Selector), Limit: pageSize}
	err := kube.Each(ctx, s.Client.Pods(s.Namespace), options, func(pod *corev1.Pod) {
		if pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, isReady) {
			running[pod.Spec.NodeName] = true
		}
	})
	if err != nil {
		return d, fmt.Errorf("looking for the workers: %w", err)
	}
	d.Workers = len(running)
	for _, node := range s.Nodes {
		if !running[node.Name] && covered(node) {
			d.WithoutWorker = append(d.WithoutWorker, node.Name)
		}
	}
	return d, nil
}

func isReady(c corev1.PodCondition) bool {
	return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
}
