package template

import (
	"reflect"
	"slices"
	"strings"
)

// A weight describes values as a function that visits all of them sees them.
type weight struct {
	bytes float64
	slots float64
	// nestedPointer is set if fmt could print an address.
	nestedPointer bool
}

// weigh charges for visiting all of values. It stops at the limits, so it
// ends on cyclic and on exponentially shared values, which fmt would not.
func (m *meter) weigh(values ...reflect.Value) weight {
	var w weight
	for _, v := range values {
		m.visit(&w, v, 0)
	}
	m.read(w.bytes)
	return w
}

func (m *meter) visit(w *weight, v reflect.Value, depth int) {
	if depth > MaxValueDepth {
		m.exceed("value depth limit of %d levels (does a dict contain itself?)", MaxValueDepth)
	}
	w.slots++
	w.bytes += slotBytes
	switch v = concrete(v); v.Kind() {
	case reflect.String:
		w.bytes += length(v)
	case reflect.Slice:
		for i := range v.Len() {
			m.visit(w, v.Index(i), depth+1)
		}
	case reflect.Map:
		m.visitMap(w, v, depth)
	case reflect.Pointer, reflect.Struct: // a semantic version
		w.bytes += MaxVersionBytes
		w.nestedPointer = w.nestedPointer || depth > 0 && v.Kind() == reflect.Pointer
	}
	m.fit(w.bytes)
}

func (m *meter) visitMap(w *weight, v reflect.Value, depth int) {
	if element, ok := v.Interface().(map[string]string); ok {
		for key, value := range element {
			w.slots += 2
			w.bytes += float64(2*slotBytes + len(key) + len(value))
		}
		return
	}
	// In order, so that a value over two limits always fails on the same one.
	for _, key := range sortedKeys(v) {
		m.step(2)
		m.visit(w, key, depth+1)
		m.visit(w, v.MapIndex(key), depth+1)
	}
}

func sortedKeys(v reflect.Value) []reflect.Value {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	return keys
}

// surface is the size of v without the values that it refers to.
func surface(v reflect.Value) float64 {
	switch v = concrete(v); v.Kind() {
	case reflect.String:
		return length(v)
	case reflect.Slice:
		return length(v) * slotBytes
	case reflect.Map:
		return length(v) * 4 * slotBytes
	}
	return 0
}

// readKeys charges for sorting or hashing the keys of v, if it is a map.
func (m *meter) readKeys(v reflect.Value) {
	if v = concrete(v); v.Kind() != reflect.Map {
		return
	}
	m.step(4 * length(v))
	for entry := v.MapRange(); entry.Next(); {
		m.read(length(entry.Key()))
	}
}

func length(v reflect.Value) float64 {
	switch v = concrete(v); v.Kind() {
	case reflect.String, reflect.Slice, reflect.Map:
		return float64(v.Len())
	}
	return 0
}

func concrete(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Interface {
		return v.Elem()
	}
	return v
}
