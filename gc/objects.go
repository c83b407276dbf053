package gc

import (
	"context"
	"path"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"

	"github.com/holdfast-k8s/holdfast/internal/kube"
)

const defaultPageSize = 200

// Object is an API object as it was when it was chosen for deletion.
type Object struct {
	Kind, Namespace, Name string

	resource schema.GroupVersionResource
	uid      types.UID
	version  string
	created  time.Time
}

func newObject(kind string, resource schema.GroupVersionResource, found metav1.Object) Object {
	return Object{
		Kind: kind, Namespace: found.GetNamespace(), Name: found.GetName(), resource: resource,
		uid: found.GetUID(), version: found.GetResourceVersion(), created: found.GetCreationTimestamp().Time,
	}
}

func (o Object) String() string { return o.Kind + " " + path.Join(o.Namespace, o.Name) }

// delete ends in a conflict if the object was replaced since it was read or, unless its version is blank, changed.
func (o Object) delete(ctx context.Context, client metadata.Interface) error {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	preconditions := &metav1.Preconditions{UID: &o.uid}
	if o.version != "" {
		preconditions.ResourceVersion = &o.version
	}
	return client.Resource(o.resource).Namespace(o.Namespace).Delete(ctx, o.Name, metav1.DeleteOptions{Preconditions: preconditions})
}
