package gc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/kube"
)

const (
	roleMaster          = "master"
	roleWorker          = "worker"
	roleTopologyUpdater = "topology-updater"
)

// AwaitStop waits until no master, worker or topology updater in scope is running, or ctx ends.
func AwaitStop(ctx context.Context, config *rest.Config, scope Scope) error {
	client, err := kube.NewClient(config, "cleanup")
	if err != nil {
		return err
	}
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		c := &Cleanup{Scope: scope, client: client}
		err := errors.Join(c.findLeases(ctx), c.findPods(ctx))
		return len(c.Masters)+len(c.Workers)+len(c.TopologyUpdaters) == 0, err
	})
}

// findLeases sorts the masters' Leases into those that are held and those that can go.
func (c *Cleanup) findLeases(ctx context.Context) error {
	options := metav1.ListOptions{FieldSelector: kube.Named(api.LeaseName), Limit: defaultPageSize}
	err := kube.Each(ctx, c.client.Leases(c.Scope.Namespace), options, func(lease *coordinationv1.Lease) {
		object := newObject("Lease", coordinationv1.SchemeGroupVersion.WithResource("leases"), lease)
		switch {
		case kube.IsHeld(lease.Spec, time.Now()):
			c.Masters = append(c.Masters, object.String())
		case c.Scope.Node == "" && !c.Scope.KeepsObjects():
			c.Leases = append(c.Leases, object)
		}
	})
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("listing leases: %w", err)
	}
	return nil
}

// findPods notes the running pods that write what is in scope.
func (c *Cleanup) findPods(ctx context.Context) error {
	options := metav1.ListOptions{
		LabelSelector: "role in (" + roleMaster + "," + roleWorker + "," + roleTopologyUpdater + ")",
		FieldSelector: "status.phase=" + string(corev1.PodRunning),
		Limit:         defaultPageSize,
	}
	err := kube.Each(ctx, c.client.Pods(c.Scope.Namespace), options, func(pod *corev1.Pod) {
		name := "pod " + pod.Namespace + "/" + pod.Name
		switch c.Scope.undoneBy(pod) {
		case roleMaster:
			c.Masters = append(c.Masters, name)
		case roleWorker:
			c.Workers = append(c.Workers, name)
		case roleTopologyUpdater:
			c.TopologyUpdaters = append(c.TopologyUpdaters, name)
		}
	})
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("listing pods: %w", err)
	}
	return nil
}

// undoneBy returns the role in which a pod would put back something in the scope, or "".
func (s Scope) undoneBy(pod *corev1.Pod) string {
	for _, container := range pod.Spec.Containers {
		switch role, args := kube.ProgramOf(container); role {
		case roleMaster:
			prunes := slices.ContainsFunc(args, func(arg string) bool { return arg == "-prune" || arg == "--prune" })
			// A name that the kubelet fills in could be any.
			if instance := kube.InstanceOf(args); !prunes && (instance == s.Instance || strings.Contains(instance, "$(")) {
				return role
			}
		case roleWorker, roleTopologyUpdater:
			if !s.KeepsObjects() && (s.Node == "" || s.Node == pod.Spec.NodeName) {
				return role
			}
		}
	}
	return ""
}
