package kube

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
)

var errListCut = errors.New("the streamed list broke off")

// item carries a converted value through the reflector, which only handles API objects. It lives only until it is stored.
type item[V any] struct {
	metav1.TypeMeta
	metav1.ObjectMeta
	value *V
}

func (i *item[V]) DeepCopyObject() runtime.Object {
	duplicate := *i
	return &duplicate
}

func (m *Mirror[O, V]) convert(object O) *item[V] {
	i := &item[V]{}
	i.Namespace, i.Name, i.ResourceVersion = object.GetNamespace(), object.GetName(), object.GetResourceVersion()
	i.value = m.options.Convert(object)
	return i
}

// listAll reads one consistent list, converting page by page. It does the paging itself, so a page that
// fails, as with a 410, fails the whole list: the reflector never gets a short one.
func (m *Mirror[O, V]) listAll(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	whole := &metainternal.List{}
	options := metav1.ListOptions{FieldSelector: m.options.FieldSelector, Limit: m.options.PageSize}
	var err error
	whole.ResourceVersion, err = EachOf(ctx, m.source, options, func(object O) { whole.Items = append(whole.Items, m.convert(object)) })
	if err != nil {
		return nil, err
	}
	return whole, nil
}

func (m *Mirror[O, V]) watchFrom(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.FieldSelector = m.options.FieldSelector
	streamsList := options.SendInitialEvents != nil
	if streamsList {
		options.ResourceVersion = "" // The latest state, not that of a lagging server.
	}
	events, err := m.source.Watch(ctx, options)
	if err == nil || !streamsList {
		m.mu.Lock()
		m.unwatchable = err != nil
		m.mu.Unlock()
	}
	// Other failures to stream a list are no fault: the reflector pages instead.
	if ctx.Err() == nil && (!streamsList || utilnet.IsConnectionRefused(err) || apierrors.IsTooManyRequests(err)) {
		m.setFault(err)
	}
	if err != nil {
		return nil, err
	}
	converted := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(converted)
	go m.relay(events, converted, proxy.StopChan(), streamsList)
	return proxy, nil
}

// relay stands in for watch.Filter, whose goroutine stays blocked if it is stopped with an event in hand.
//
// A streamed list that breaks off becomes a plain error, on which the reflector pages. It would otherwise ask for
// the stream again without a pause, and for ever if the list takes longer than something on the way allows.
func (m *Mirror[O, V]) relay(from watch.Interface, to chan<- watch.Event, stopped <-chan struct{}, listing bool) {
	defer close(to)
	defer from.Stop()
	for {
		select {
		case <-stopped:
			return
		case event, open := <-from.ResultChan():
			switch {
			case listing && (!open || event.Type == watch.Error):
				event = watch.Event{Type: watch.Error, Object: &apierrors.NewInternalError(errListCut).ErrStatus}
			case !open:
				return
			case event.Type == watch.Bookmark:
				listing = listing && !endsList(event.Object)
			}
			select {
			case to <- m.convertEvent(event):
			case <-stopped:
				return
			}
		}
	}
}

func endsList(bookmark runtime.Object) bool {
	object, ok := bookmark.(metav1.Object)
	return ok && object.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true"
}

func (m *Mirror[O, V]) convertEvent(event watch.Event) watch.Event {
	object, ok := event.Object.(O)
	switch {
	case !ok:
	case event.Type == watch.Added || event.Type == watch.Modified:
		event.Object = m.convert(object)
	default:
		event.Object = &item[V]{ObjectMeta: metav1.ObjectMeta{
			Namespace: object.GetNamespace(), Name: object.GetName(),
			ResourceVersion: object.GetResourceVersion(), Annotations: object.GetAnnotations(),
		}}
	}
	return event
}
