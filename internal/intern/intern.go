// Package intern keeps one copy of values that many holders have.
package intern

import (
	"crypto/sha256"
	"maps"
	"sync"
	"weak"
)

const smallestSweep = 256

// Table finds values by the text that they were decoded from. A value stays in it only while someone holds its pointer.
// The zero Table is ready for use.
type Table[V any] struct {
	mu      sync.Mutex
	values  map[[sha256.Size]byte]weak.Pointer[V]
	sweepAt int
}

// Get returns the value of a text, and calls decode if there is none. Values are shared, and must not be changed.
func (t *Table[V]) Get(text []byte, decode func() V) *V {
	key := sha256.Sum256(text)
	t.mu.Lock()
	defer t.mu.Unlock()
	if value := t.values[key].Value(); value != nil {
		return value
	}
	if len(t.values) >= t.sweepAt {
		t.sweep()
	}
	value := new(decode())
	t.values[key] = weak.Make(value)
	return value
}

// sweep makes a new map, since an old one never shrinks.
func (t *Table[V]) sweep() {
	maps.DeleteFunc(t.values, func(_ [sha256.Size]byte, value weak.Pointer[V]) bool { return value.Value() == nil })
	t.values = maps.Collect(maps.All(t.values))
	t.sweepAt = max(len(t.values)*3/2, smallestSweep)
}
