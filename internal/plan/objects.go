package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/internal/intern"
)

// NodeReader makes Nodes that share their text. The zero NodeReader is ready for use.
type NodeReader struct{ texts intern.Texts }

// Read keeps the fields that plans depend on.
func (nr *NodeReader) Read(node *corev1.Node) *corev1.Node {
	var notReady []corev1.NodeCondition
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue {
			notReady = []corev1.NodeCondition{{Type: condition.Type, Status: condition.Status, LastTransitionTime: condition.LastTransitionTime}}
		}
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: node.Name, UID: node.UID, ResourceVersion: node.ResourceVersion, CreationTimestamp: node.CreationTimestamp,
			Labels: nr.texts.Map(node.Labels), Annotations: nr.texts.Map(node.Annotations),
		},
		Spec: corev1.NodeSpec{Taints: node.Spec.Taints},
		Status: corev1.NodeStatus{
			Capacity: node.Status.Capacity, Conditions: notReady,
			NodeInfo: corev1.NodeSystemInfo{BootID: node.Status.NodeInfo.BootID, SystemUUID: node.Status.NodeInfo.SystemUUID},
		},
	}
}

// StateOfCRD takes nil for a CRD that does not exist.
func StateOfCRD(crd *metav1.PartialObjectMetadata) CRD {
	if crd == nil || crd.DeletionTimestamp != nil {
		return CRD{Missing: true}
	}
	// The timestamp is rounded down, and a grace must not be cut short.
	return CRD{Created: crd.CreationTimestamp.UTC().Add(time.Second)}
}
