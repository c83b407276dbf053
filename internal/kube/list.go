package kube

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

const pageTimeout = 2 * time.Minute

// Source reads the objects of one resource.
type Source[O any] interface {
	// Page visits the objects of one page of a list.
	Page(ctx context.Context, options metav1.ListOptions, visit func(O)) (metav1.ListMeta, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// List is a page of API objects.
type List interface {
	runtime.Object
	metav1.ListInterface
}

// Lister is a typed or metadata client of one resource.
type Lister[L List] interface {
	List(context.Context, metav1.ListOptions) (L, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

type listerSource[O any, L List] struct{ Lister[L] }

func (s listerSource[O, L]) Page(ctx context.Context, options metav1.ListOptions, visit func(O)) (metav1.ListMeta, error) {
	page, err := s.List(ctx, options)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	position := metav1.ListMeta{Continue: page.GetContinue(), ResourceVersion: page.GetResourceVersion()}
	return position, meta.EachListItemWithAlloc(page, func(object runtime.Object) error {
		typed, ok := object.(O)
		if !ok {
			return fmt.Errorf("a %T holds a %T", page, object)
		}
		visit(typed)
		return nil
	})
}

// Each visits the objects of a list with one page in memory at a time. Unlike client-go's pager
// it gives each page a time limit of its own, and never falls back to one huge request.
func Each[O any, L List](ctx context.Context, client Lister[L], options metav1.ListOptions, visit func(O)) error {
	_, err := EachOf(ctx, listerSource[O, L]{client}, options, visit)
	return err
}

// EachOf is Each for any source. It returns the list's resource version.
func EachOf[O any](ctx context.Context, source Source[O], options metav1.ListOptions, visit func(O)) (string, error) {
	for {
		pageCtx, cancel := context.WithTimeout(ctx, pageTimeout)
		position, err := source.Page(pageCtx, options, visit)
		cancel()
		if options.Continue = position.Continue; err != nil || options.Continue == "" {
			return position.ResourceVersion, err
		}
	}
}
