package cluster

import (
	"context"
	"maps"
	"runtime"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/retry"
)

// NodeOption changes a Node before it is created.
type NodeOption func(*corev1.Node)

// WithBootID sets status.nodeInfo.bootID.
func WithBootID(id string) NodeOption {
	return func(node *corev1.Node) { node.Status.NodeInfo.BootID = id }
}

// WithSystemUUID sets status.nodeInfo.systemUUID.
func WithSystemUUID(uuid string) NodeOption {
	return func(node *corev1.Node) { node.Status.NodeInfo.SystemUUID = uuid }
}

// WithLabels adds labels.
func WithLabels(labels map[string]string) NodeOption {
	return func(node *corev1.Node) { maps.Copy(node.Labels, labels) }
}

// CreateNode creates a Node that pods can be scheduled on.
func (e *Env) CreateNode(name string, options ...NodeOption) *corev1.Node {
	e.t.Helper()
	capacity := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("64"),
		corev1.ResourceMemory: resource.MustParse("256Gi"),
		corev1.ResourcePods:   resource.MustParse("1000"),
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:   name,
			Labels: map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH},
		},
		Status: corev1.NodeStatus{
			Capacity:    capacity,
			Allocatable: capacity.DeepCopy(),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"}},
		},
	}
	if len(name) <= validation.LabelValueMaxLength {
		node.Labels[corev1.LabelHostname] = name
	}
	for _, option := range options {
		option(node)
	}
	if !e.hasRealNode() || name != RealNode {
		e.kubelet.nodes.Store(name, true)
	}
	return e.register(node)
}

func (e *Env) register(node *corev1.Node) *corev1.Node {
	e.t.Helper()
	_, err := e.Client.CoreV1().Nodes().Create(e.Ctx, node, metav1.CreateOptions{})
	e.Must(err)
	// Admission adds this taint, and only the node lifecycle controller would remove it.
	return e.UpdateNode(node.Name, func(node *corev1.Node) {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady })
	})
}

// Node reads a Node.
func (e *Env) Node(name string) *corev1.Node {
	e.t.Helper()
	node, err := e.Client.CoreV1().Nodes().Get(e.Ctx, name, metav1.GetOptions{})
	e.Must(err)
	return node
}

// UpdateNode edits a Node's metadata or spec, again if another writer came first.
func (e *Env) UpdateNode(name string, edit func(*corev1.Node)) *corev1.Node {
	e.t.Helper()
	return e.editNode(name, edit, e.Client.CoreV1().Nodes().Update)
}

// UpdateNodeStatus edits a Node's status, again if another writer came first.
func (e *Env) UpdateNodeStatus(name string, edit func(*corev1.Node)) *corev1.Node {
	e.t.Helper()
	return e.editNode(name, edit, e.Client.CoreV1().Nodes().UpdateStatus)
}

type nodeUpdate func(context.Context, *corev1.Node, metav1.UpdateOptions) (*corev1.Node, error)

func (e *Env) editNode(name string, edit func(*corev1.Node), update nodeUpdate) (node *corev1.Node) {
	e.t.Helper()
	backoff := retry.DefaultRetry
	backoff.Steps = 100
	e.Must(retry.RetryOnConflict(backoff, func() (err error) {
		node = e.Node(name)
		edit(node)
		node, err = update(e.Ctx, node, metav1.UpdateOptions{})
		return err
	}))
	return node
}

// DeleteNode deletes a Node.
func (e *Env) DeleteNode(name string) {
	e.t.Helper()
	e.Must(e.Client.CoreV1().Nodes().Delete(e.Ctx, name, metav1.DeleteOptions{}))
}
