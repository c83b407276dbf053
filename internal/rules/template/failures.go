package template

import (
	"crypto/sha256"
	"encoding/json"
	"sync"
)

// maxCostlyFailures is enough for a large cluster in which every node gives a template other data.
const maxCostlyFailures = 20_000

// costlyFailures remembers the data on which a template went over a limit. Reaching one takes up to a second,
// which every later plan of every such node would spend again. A sound template pays nothing for this.
type costlyFailures struct {
	mu     sync.RWMutex
	errors map[[sha256.Size]byte]error
}

func fingerprint(data Data) [sha256.Size]byte {
	text, _ := json.Marshal(data) // Maps of strings always marshal, with sorted keys.
	return sha256.Sum256(text)
}

// recall returns the error of an earlier run on the same data, or nil.
func (r *costlyFailures) recall(data Data) error {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.errors == nil {
		return nil
	}
	return r.errors[fingerprint(data)]
}

func (r *costlyFailures) remember(data Data, err error) {
	key := fingerprint(data)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.errors == nil || len(r.errors) >= maxCostlyFailures {
		r.errors = map[[sha256.Size]byte]error{}
	}
	r.errors[key] = err
}
