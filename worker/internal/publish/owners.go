package publish

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/kube"
)

// errOwnersGone means that Kubernetes would delete the object as soon as it was written.
var errOwnersGone = errors.New("every owner that the ownership policy names is gone")

// owners looks up the objects that an ownership policy names.
type owners struct {
	client metadata.Interface
	policy api.Ownership
	Identity
}

// resolve returns the owners that are alive now, in NFD's order.
func (o owners) resolve(ctx context.Context) ([]metav1.OwnerReference, error) {
	var found lookup
	if o.policy.Node {
		node, err := o.client.Resource(kube.Nodes).Get(ctx, o.Node, metav1.GetOptions{})
		found.add("v1", "Node", "", node, err)
	}
	if o.PodName != "" && (o.policy.Pod || o.policy.DaemonSet) {
		o.resolvePodAndDaemonSet(ctx, &found)
	}
	if found.err == nil && found.dead && len(found.alive) == 0 {
		return nil, errOwnersGone
	}
	return found.alive, found.err
}

func (o owners) resolvePodAndDaemonSet(ctx context.Context, found *lookup) {
	pod, err := o.client.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(o.Namespace).Get(ctx, o.PodName, metav1.GetOptions{})
	if o.policy.Pod || err != nil {
		found.add("v1", "Pod", o.PodUID, pod, err)
	}
	if !o.policy.DaemonSet || err != nil {
		return
	}
	for _, ref := range pod.OwnerReferences {
		if ref.Kind != "DaemonSet" {
			continue
		}
		set, err := o.client.Resource(appsv1.SchemeGroupVersion.WithResource("daemonsets")).Namespace(o.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if apierrors.IsForbidden(err) {
			// Without the right to look, the pod tells: it is deleted soon after its DaemonSet.
			set, err = &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
				Name: ref.Name, UID: ref.UID, DeletionTimestamp: pod.DeletionTimestamp,
			}}, nil
		}
		if found.add(ref.APIVersion, ref.Kind, ref.UID, set, err) {
			found.alive[len(found.alive)-1].Controller = ref.Controller
		}
	}
}

// lookup collects the outcome of reading each owner.
type lookup struct {
	alive []metav1.OwnerReference
	dead  bool
	err   error
}

// add takes the reply to a read, and reports whether the owner is alive. An empty uid matches any.
func (l *lookup) add(apiVersion, kind string, uid types.UID, object *metav1.PartialObjectMetadata, err error) bool {
	switch {
	case err != nil && !apierrors.IsNotFound(err):
		l.err = errors.Join(l.err, fmt.Errorf("looking up the %s that owns the report: %w", kind, err))
	case err != nil || object.DeletionTimestamp != nil || uid != "" && uid != object.UID:
		l.dead = true
	default:
		// Blocking the owner's deletion would need the right to update its finalizers.
		l.alive = append(l.alive, metav1.OwnerReference{
			APIVersion: apiVersion, Kind: kind, Name: object.Name, UID: object.UID, BlockOwnerDeletion: new(false),
		})
		return true
	}
	return false
}
