package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/test/internal/sandbox"
)

// RealNode is the name of the Node that has a real kubelet, under [MainWithKubelet].
const RealNode = "real"

// FeaturesDir is where RealNode's feature files go. It is private to the run, and empty after [Cluster.Use].
const FeaturesDir = "/etc/kubernetes/node-feature-discovery/features.d"

// realNode is containerd and a kubelet.
type realNode struct {
	containerd, kubelet *component
	// registered is the Node as the kubelet made it.
	registered *corev1.Node
	images     images
	// configured is true while the kubelet has a test's settings.
	configured bool
}

func (c *Cluster) hasRealNode() bool { return c.options.podCgroup != "" }

func (c *Cluster) startRealNode(ctx context.Context) error {
	// Layers and builds need overlays, which a tmpfs can carry whatever the host's disk is.
	unmount, err := sandbox.MountTmpfs(c.nodePath(""))
	if err != nil {
		return err
	}
	c.onStop = append(c.onStop, unmount)
	if err := sandbox.MakeCgroups(c.options.podCgroup); err != nil {
		return err
	}
	kubelet, err := c.store.Kubelet(ctx)
	if err != nil {
		return err
	}
	if err := c.writeNodeFiles(ctx); err != nil {
		return err
	}
	c.real = &realNode{
		containerd: c.newComponent("containerd", "--config="+c.nodePath(containerdConfigFile)),
		kubelet: c.newComponent(kubelet, "--config="+c.nodePath(kubeletConfigFile), "--kubeconfig="+c.Kubeconfig,
			"--config-dir="+c.nodePath(kubeletDropInDir), "--hostname-override="+RealNode, "--node-ip="+nodeIP),
	}
	c.controllers = append(c.controllers, c.real.containerd, c.real.kubelet)
	if err := c.real.containerd.startAndWait(ctx, containerdReady); err != nil {
		return err
	}
	if err := c.loadPauseImage(ctx); err != nil {
		return err
	}
	return c.real.kubelet.startAndWait(ctx, c.noteRegistration)
}

func containerdReady(ctx context.Context) error {
	// Without the socket, ctr would wait a second before it tries again.
	if _, err := os.Stat(containerdSocket); err != nil {
		return err
	}
	_, err := ctr(ctx, "version")
	return err
}

func (c *Cluster) noteRegistration(ctx context.Context) error {
	node, err := c.Client.CoreV1().Nodes().Get(ctx, RealNode, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	}) {
		return fmt.Errorf("its conditions are %v", node.Status.Conditions)
	}
	node.ObjectMeta = metav1.ObjectMeta{Name: RealNode, Labels: node.Labels, Annotations: node.Annotations}
	c.real.registered = node
	return nil
}

// drainRealNode leaves it to the kubelet to finish each deletion, which shows that the pod has stopped.
func (e *Env) drainRealNode() {
	e.t.Helper()
	e.StartKubelet()
	e.deleteAll(litter{
		resource:     corev1.SchemeGroupVersion.WithResource("pods"),
		filter:       metav1.ListOptions{FieldSelector: "spec.nodeName=" + RealNode},
		graceSeconds: 1,
	})
	// Pods that were deleted by force can still be running.
	e.wait("all containers to end", func(ctx context.Context) error {
		tasks, err := ctr(ctx, "tasks", "list", "--quiet")
		if err == nil && tasks != "" {
			return fmt.Errorf("%v are left", strings.Fields(tasks))
		}
		return err
	})
	if e.real.configured {
		e.ConfigureKubelet("")
	}
}

// restoreRealNode creates the Node anew, which is quicker than a restart of the kubelet.
func (e *Env) restoreRealNode() {
	e.t.Helper()
	e.Must(errors.Join(os.RemoveAll(FeaturesDir), os.MkdirAll(FeaturesDir, 0o755)))
	e.register(e.real.registered)
}

func (c *Cluster) nodePath(name string) string { return c.path("node/" + name) }
