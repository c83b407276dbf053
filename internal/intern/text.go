package intern

import (
	"strings"
	"sync"
)

// generationSize is in bytes, with an allowance for each entry.
const (
	generationSize = 1 << 20
	entrySize      = 48
)

// Texts keeps one copy of the strings that come up often. The zero Texts is ready for use.
//
// The package unique would forget a string at the next collection, unless each holder kept a handle.
type Texts struct {
	mu sync.Mutex
	// A string that comes up again moves to recent. The rest go with older.
	recent, older map[string]string
	size          int
}

// Of returns a string equal to text.
func (t *Texts) Of(text string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if kept, found := t.recent[text]; found {
		return kept
	}
	kept, found := t.older[text]
	if !found {
		kept = strings.Clone(text)
	}
	if t.size += len(text) + entrySize; t.size > generationSize || t.recent == nil {
		t.recent, t.older, t.size = map[string]string{}, t.recent, 0
	}
	t.recent[kept] = kept
	return kept
}

// Map returns a map equal to m.
func (t *Texts) Map(m map[string]string) map[string]string {
	shared := make(map[string]string, len(m))
	for key, value := range m {
		shared[t.Of(key)] = t.Of(value)
	}
	return shared
}
