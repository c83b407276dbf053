package kube

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
)

var errNotListed = errors.New("not listed yet")

// Object is an API object.
type Object interface {
	metav1.Object
	runtime.Object
}

// MirrorOptions says what a Mirror keeps of objects of type O, and whom it tells.
type MirrorOptions[O Object, V any] struct {
	// Resource names the objects in logs and errors.
	Resource      string
	FieldSelector string
	// PageSize is for servers that cannot stream lists. Zero asks for everything at once.
	PageSize int64
	// MaxBackoff is the longest wait between attempts, before jitter.
	MaxBackoff time.Duration
	// Convert makes what is kept, as each object arrives. It may take the object apart.
	Convert func(O) *V
	// Index, if set, files each value for ByIndex.
	Index func(*V) string
	// Changed, if set, is called after a change. Before is nil for a new object, after for a deleted one.
	Changed func(before, after *V)
	// Listed, if set, is called after each whole list, and when the resource turns out to be missing.
	Listed func()
}

// Mirror is a cache of one resource. Unlike an informer it keeps only what its user converts objects to,
// swaps in a new list in one step, takes in the user's own writes, and knows whether it is current.
type Mirror[O Object, V any] struct {
	options MirrorOptions[O, V]
	source  Source[O]
	store   *store[V]

	synced, tried         chan struct{}
	markSynced, markTried func()

	mu      sync.Mutex
	fault   error
	missing bool
	// unwatchable is set while requests to watch fail. A list alone does not make the mirror current then.
	unwatchable bool
}

// NewMirror returns an empty mirror of what a typed or metadata client reads. Run fills it.
func NewMirror[O Object, V any, L List](client Lister[L], options MirrorOptions[O, V]) *Mirror[O, V] {
	return NewMirrorOf(listerSource[O, L]{client}, options)
}

// NewMirrorOf is NewMirror for any source.
func NewMirrorOf[O Object, V any](source Source[O], options MirrorOptions[O, V]) *Mirror[O, V] {
	m := &Mirror[O, V]{options: options, source: source, synced: make(chan struct{}), tried: make(chan struct{}), fault: errNotListed}
	m.markSynced, m.markTried = sync.OnceFunc(func() { close(m.synced) }), sync.OnceFunc(func() { close(m.tried) })
	m.store = newStore(options.Index, options.Changed)
	return m
}

// Run keeps the mirror current until ctx ends. No error stops it.
func (m *Mirror[O, V]) Run(ctx context.Context) {
	backoff := Backoff(m.options.MaxBackoff)
	delay := backoff.DelayWithReset(clock.RealClock{}, time.Minute)
	reflector := cache.NewReflectorWithOptions(
		&cache.ListWatch{ListWithContextFunc: m.listAll, WatchFuncWithContext: m.watchFrom},
		&item[V]{}, reflectorStore[V]{m.store, func() { m.listed(false) }},
		cache.ReflectorOptions{Name: m.options.Resource, TypeDescription: m.options.Resource, Backoff: &backoff})
	for {
		err := reflector.ListAndWatchWithContext(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			m.setFault(err)
		}
		if apierrors.IsNotFound(err) && !m.Missing() {
			m.store.replace(nil, 0, func() { m.listed(true) })
		}
		m.markTried()
		if !Sleep(ctx, delay()) {
			return
		}
	}
}

func (m *Mirror[O, V]) listed(missing bool) {
	m.mu.Lock()
	m.missing = missing
	current := !missing && !m.unwatchable
	m.mu.Unlock()
	if current {
		m.setFault(nil)
	}
	if m.options.Listed != nil {
		m.options.Listed()
	}
	m.markSynced()
	m.markTried()
}

// setFault logs a fault when it begins or changes its kind, not at each attempt.
func (m *Mirror[O, V]) setFault(err error) {
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("the CRD is not installed: %w", err)
	} else if apierrors.IsForbidden(err) {
		err = fmt.Errorf("the right to list and watch is missing (under NFD's chart, apply nfd-chart-rights.yaml): %w", err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.fault != nil && !errors.Is(m.fault, errNotListed)
	switch {
	case err != nil && (!known || apierrors.ReasonForError(err) != apierrors.ReasonForError(m.fault)):
		klog.ErrorS(err, "Cannot watch, and will keep trying", "resource", m.options.Resource)
	case err == nil && known:
		klog.InfoS("Watching again", "resource", m.options.Resource)
	}
	m.fault = err
}

// Synced is closed once the mirror has been complete. A missing resource counts as complete and empty.
func (m *Mirror[O, V]) Synced() <-chan struct{} { return m.synced }

// Tried is closed once the mirror has been complete, or an attempt to fill it has failed.
func (m *Mirror[O, V]) Tried() <-chan struct{} { return m.tried }

// Awaited reports whether the mirror has never been complete, for a cause that may pass: any but a missing right.
func (m *Mirror[O, V]) Awaited() bool {
	select {
	case <-m.synced:
		return false
	default:
		return !apierrors.IsForbidden(m.Current())
	}
}

// Current returns nil while the mirror is complete and following the server, and otherwise why not.
func (m *Mirror[O, V]) Current() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.fault != nil {
		return fmt.Errorf("%s: %w", m.options.Resource, m.fault)
	}
	return nil
}

// Missing reports whether the server does not know the resource: its CRD is not installed.
func (m *Mirror[O, V]) Missing() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.missing
}

// Get returns the value of an object, or nil. Values are shared, and must not be changed.
func (m *Mirror[O, V]) Get(namespace, name string) *V { return m.store.get(objectKey{namespace, name}) }

// List returns every value, in no order.
func (m *Mirror[O, V]) List() []*V { return m.store.all() }

// ByIndex returns the values filed under key, in no order.
func (m *Mirror[O, V]) ByIndex(key string) []*V { return m.store.indexed(key) }

// Revision returns the resource version up to which every change has been applied.
func (m *Mirror[O, V]) Revision() uint64 { return m.store.revision() }

// Observe takes in the reply to the user's own write ahead of the watch, without calling Changed. It returns its value.
func (m *Mirror[O, V]) Observe(object O) *V {
	converted := m.convert(object)
	m.store.observe(converted)
	return converted.value
}

// Revision returns an object's resource version as a number. Those of one resource are ordered.
func Revision(object interface{ GetResourceVersion() string }) uint64 {
	revision, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return revision
}
