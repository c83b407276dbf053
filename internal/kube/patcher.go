package kube

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// NodePatcher is the part of a NodeClient that writes.
type NodePatcher interface {
	Patch(ctx context.Context, name string, kind types.PatchType, patch []byte, options metav1.PatchOptions, subresources ...string) (*corev1.Node, error)
}

// NodesOnce returns a patcher that sends each request once. client-go would obey Retry-After by itself, ten times,
// behind the back of a master that has to pace all its writes and may lose its Lease meanwhile.
func (c *Client) NodesOnce() NodePatcher { return patchOnce{c} }

type patchOnce struct{ *Client }

func (c patchOnce) Patch(ctx context.Context, name string, kind types.PatchType, patch []byte, options metav1.PatchOptions, subresources ...string) (*corev1.Node, error) {
	node := &corev1.Node{}
	return node, c.core.Patch(kind).UseProtobufAsDefault().Resource("nodes").Name(name).SubResource(subresources...).
		VersionedParams(&options, c.parameters).Body(patch).MaxRetries(0).Do(ctx).Into(node)
}
