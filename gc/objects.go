package gc

import (
	"context"
	"path"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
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

type listPage interface {
	runtime.Object
	GetContinue() string
}

// eachItem visits the items of a list with one page in memory at a time. Unlike client-go's pager
// it gives each page a time limit of its own.
func eachItem[L listPage, I runtime.Object](ctx context.Context, list func(context.Context, metav1.ListOptions) (L, error),
	options metav1.ListOptions, visit func(I),
) error {
	for {
		pageCtx, cancel := context.WithTimeout(ctx, 4*kube.RequestTimeout)
		page, err := list(pageCtx, options)
		cancel()
		if err != nil {
			return err
		}
		err = meta.EachListItem(page, func(item runtime.Object) error {
			visit(item.(I))
			return nil
		})
		if options.Continue = page.GetContinue(); err != nil || options.Continue == "" {
			return err
		}
	}
}
