package ledger

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-k8s/holdfast/internal/kube"
)

// Write sends patches in order and returns the node as the last one that succeeded left it.
//
// Each is conditional on the version of the node that it was made for. A stale view of the node therefore
// ends in a conflict, never in a dropped key or another controller's lost taint.
func Write(ctx context.Context, nodes kube.NodePatcher, node *corev1.Node, patches []Patch) (*corev1.Node, error) {
	for _, patch := range patches {
		var subresource []string
		if len(patch.Resources) > 0 {
			subresource = []string{"status"}
		}
		written, err := nodes.Patch(ctx, node.Name, types.MergePatchType, patch.encode(node.ResourceVersion),
			metav1.PatchOptions{FieldManager: "holdfast", FieldValidation: metav1.FieldValidationIgnore}, subresource...)
		if err != nil {
			return node, err
		}
		node = written
	}
	return node, nil
}

func (p Patch) encode(resourceVersion string) []byte {
	type values = map[string]*string
	var body struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion"`
			Labels          values `json:"labels,omitempty"`
			Annotations     values `json:"annotations,omitempty"`
		} `json:"metadata"`
		Spec struct {
			Taints *[]corev1.Taint `json:"taints"`
		} `json:"spec,omitzero"`
		Status map[string]values `json:"status,omitempty"`
	}
	body.Metadata.ResourceVersion, body.Metadata.Labels, body.Metadata.Annotations = resourceVersion, p.Labels, p.Annotations
	body.Spec.Taints = p.Taints
	if len(p.Resources) > 0 {
		// The kubelet would copy capacity to allocatable too, but only at its next status update.
		body.Status = map[string]values{"capacity": p.Resources, "allocatable": p.Resources}
	}
	text, _ := json.Marshal(body) // Nothing in a patch can fail to marshal.
	return text
}
