package kube

import (
	"slices"
	"strconv"
	"sync"
)

type objectKey struct{ namespace, name string }

type stored[V any] struct {
	revision uint64
	value    *V
}

// store holds a mirror's values. It never goes back to an older version of an object, except by a new list.
type store[V any] struct {
	indexOf func(*V) string
	changed func(before, after *V)

	mu      sync.RWMutex
	objects map[objectKey]stored[V]
	index   map[string][]*V
	applied uint64
}

func newStore[V any](indexOf func(*V) string, changed func(before, after *V)) *store[V] {
	if changed == nil {
		changed = func(_, _ *V) {}
	}
	return &store[V]{indexOf: indexOf, changed: changed, objects: map[objectKey]stored[V]{}, index: map[string][]*V{}}
}

// set needs the lock. A nil value deletes.
func (s *store[V]) set(i *item[V]) (before *V) {
	key := objectKey{i.Namespace, i.Name}
	before = s.objects[key].value
	if i.value == nil {
		delete(s.objects, key)
	} else {
		s.objects[key] = stored[V]{Revision(i), i.value}
	}
	if s.indexOf == nil {
		return before
	}
	if before != nil {
		under := s.indexOf(before)
		s.index[under] = slices.DeleteFunc(s.index[under], func(v *V) bool { return v == before })
		if len(s.index[under]) == 0 {
			delete(s.index, under)
		}
	}
	if i.value != nil {
		under := s.indexOf(i.value)
		s.index[under] = append(s.index[under], i.value)
	}
	return before
}

func (s *store[V]) apply(event *item[V]) {
	s.mu.Lock()
	s.applied = Revision(event)
	// The user's own write may be here already, or a later one.
	if known := s.objects[objectKey{event.Namespace, event.Name}].revision; known > s.applied || known == s.applied && event.value != nil {
		s.mu.Unlock()
		return
	}
	before := s.set(event)
	s.mu.Unlock()
	if before != nil || event.value != nil {
		s.changed(before, event.value)
	}
}

func (s *store[V]) observe(reply *item[V]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if Revision(reply) > max(s.applied, s.objects[objectKey{reply.Namespace, reply.Name}].revision) {
		s.set(reply)
	}
}

// replace swaps in a whole list, reports what differs, and then calls done.
func (s *store[V]) replace(items []*item[V], revision uint64, done func()) {
	var changes [][2]*V
	s.mu.Lock()
	old := s.objects
	s.objects, s.index, s.applied = make(map[objectKey]stored[V], len(items)), map[string][]*V{}, revision
	for _, i := range items {
		s.set(i)
		key := objectKey{i.Namespace, i.Name}
		if old[key].revision != Revision(i) {
			changes = append(changes, [2]*V{old[key].value, i.value})
		}
		delete(old, key)
	}
	s.mu.Unlock()
	for _, gone := range old {
		changes = append(changes, [2]*V{gone.value, nil})
	}
	for _, change := range changes {
		s.changed(change[0], change[1])
	}
	done()
}

func (s *store[V]) get(key objectKey) *V {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.objects[key].value
}

func (s *store[V]) all() []*V {
	s.mu.RLock()
	defer s.mu.RUnlock()
	values := make([]*V, 0, len(s.objects))
	for _, object := range s.objects {
		values = append(values, object.value)
	}
	return values
}

func (s *store[V]) indexed(under string) []*V {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.index[under])
}

func (s *store[V]) revision() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.applied
}

// reflectorStore is a store as the reflector sees it. The reflector checks the type of what it passes.
type reflectorStore[V any] struct {
	*store[V]
	listed func()
}

func (r reflectorStore[V]) Add(object any) error {
	r.apply(object.(*item[V]))
	return nil
}

func (r reflectorStore[V]) Update(object any) error { return r.Add(object) }

// Delete is Add, since the item of a deletion has no value.
func (r reflectorStore[V]) Delete(object any) error { return r.Add(object) }

func (r reflectorStore[V]) Resync() error { return nil }

func (r reflectorStore[V]) Replace(objects []any, resourceVersion string) error {
	items := make([]*item[V], len(objects))
	for i, object := range objects {
		items[i] = object.(*item[V])
	}
	revision, _ := strconv.ParseUint(resourceVersion, 10, 64)
	r.replace(items, revision, r.listed)
	return nil
}
