package template

import (
	"maps"
	"reflect"
	"slices"
)

type dict = map[string]any

// addCollections adds the functions that need more than a cost to be safe, or
// to stay affordable on long lists.
func addCollections(all map[string]function, sprig map[string]any) {
	push := sprig["push"].(func(any, any) []any)
	for _, name := range []string{"append", "push", "mustAppend", "mustPush"} {
		all[name] = function{cost: costShallow, shares: true, build: func(m *meter) any {
			return func(list, v any) []any { return m.push(list, v, push) }
		}}
	}
	uniq := sprig["uniq"].(func(any) []any)
	for _, name := range []string{"uniq", "mustUniq"} {
		all[name] = function{cost: costLinear, build: func(m *meter) any {
			return func(list any) []any { return m.uniq(list, uniq) }
		}}
	}
	for _, name := range []string{"merge", "mergeOverwrite"} {
		merge := sprig[name].(func(dict, ...dict) any)
		all[name] = function{cost: costDeepCopy, shares: true, build: func(*meter) any {
			return func(dst dict, srcs ...dict) any { return merge(dst, separate(dst, srcs)...) }
		}}
		mustMerge := sprig[mustName(name)].(func(dict, ...dict) (any, error))
		all[mustName(name)] = function{cost: costDeepCopy, shares: true, build: func(*meter) any {
			return func(dst dict, srcs ...dict) (any, error) { return mustMerge(dst, separate(dst, srcs)...) }
		}}
	}
}

func orderedKeys(dicts ...dict) []string {
	keys := []string{}
	for _, d := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(d))...)
	}
	return keys
}

func orderedValues(d dict) []any {
	values := make([]any, 0, len(d))
	for _, key := range orderedKeys(d) {
		values = append(values, d[key])
	}
	return values
}

// push makes collecting a list in a loop linear. Lists never change, so the
// longest list of a buffer can grow in place; any other is copied.
func (m *meter) push(list, v any, copyAndPush func(any, any) []any) []any {
	var buffer []any
	if l, ok := list.([]any); ok && len(l) > 0 && len(m.lists[&l[0]]) == len(l) {
		buffer = m.lists[&l[0]]
	}
	if len(buffer) < cap(buffer) {
		buffer = append(buffer, v)
	} else {
		size := surface(reflect.ValueOf(list)) + slotBytes
		m.fit(size)
		m.allocate(2*size + 4*slotBytes)
		m.read(size / 2)
		buffer = copyAndPush(list, v)
	}
	if m.lists == nil {
		m.lists = map[*any][]any{}
	}
	m.lists[&buffer[0]] = buffer
	return slices.Clip(buffer)
}

// uniq is linear for strings, and charges for Sprig's quadratic search otherwise.
func (m *meter) uniq(list any, search func(any) []any) []any {
	v := reflect.ValueOf(list)
	if v.Kind() != reflect.Slice {
		return search(list)
	}
	distinct, seen := []any{}, map[string]bool{}
	for i := range v.Len() {
		item := concrete(v.Index(i))
		if item.Kind() != reflect.String {
			for j := range v.Len() {
				m.compare(v.Index(j), float64(j))
			}
			return search(list)
		}
		if !seen[item.String()] {
			seen[item.String()] = true
			distinct = append(distinct, item.Interface())
		}
	}
	return distinct
}

// separate prepares a merge, returning copies of srcs. A merge writes into
// nested maps, so it could otherwise change the matched elements, or close a
// cycle and then follow it.
func separate(dst dict, srcs []dict) []dict {
	copies := make([]dict, len(srcs))
	for i, src := range srcs {
		copies[i] = copyMaps(reflect.ValueOf(src)).Interface().(dict)
	}
	own(dst, map[uintptr]bool{})
	return copies
}

// own replaces each map under d that is not a dict, or occurs twice, by a copy.
func own(d dict, seen map[uintptr]bool) {
	for _, key := range orderedKeys(d) {
		v := reflect.ValueOf(d[key])
		if nested, ok := d[key].(dict); ok && !seen[v.Pointer()] {
			seen[v.Pointer()] = true
			own(nested, seen)
		} else if v.IsValid() {
			d[key] = copyMaps(v).Interface()
		}
	}
}

// copyMaps copies all that a merge can write to. It does not enter lists.
func copyMaps(v reflect.Value) reflect.Value {
	switch inner := concrete(v); {
	case inner.Kind() == reflect.Map && !inner.IsNil():
		copied := reflect.MakeMapWithSize(inner.Type(), inner.Len())
		for entry := inner.MapRange(); entry.Next(); {
			copied.SetMapIndex(entry.Key(), copyMaps(entry.Value()))
		}
		return copied
	case inner.Kind() == reflect.Pointer && !inner.IsNil():
		copied := reflect.New(inner.Type().Elem())
		copied.Elem().Set(inner.Elem())
		return copied
	}
	return v
}
