package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

// maxNodeSize bounds the bytes of names and values that inputs may ask for on one node. The tracking annotations
// and the record repeat them, held keys come on top, and a Node's annotations must fit in 256 KiB.
const maxNodeSize = 96 << 10

// limitWants sets the largest inputs aside until the rest fit on the node. They keep what they had before.
func (p *pass) limitWants() {
	total := 0
	for key, claims := range p.wants {
		for _, c := range claims {
			total += sizeOf(key, c)
		}
	}
	if total <= maxNodeSize {
		return
	}
	sizes, firstKeys := map[ledger.Origin]int{}, map[ledger.Origin]ledger.Key{}
	for key, claims := range p.wants {
		for _, c := range claims {
			if first, seen := firstKeys[c.Origin]; !seen || key.Compare(first) < 0 {
				firstKeys[c.Origin] = key
			}
			sizes[c.Origin] += sizeOf(key, c)
		}
	}
	for total > maxNodeSize {
		largest := slices.MaxFunc(slices.Sorted(maps.Keys(sizes)), func(a, b ledger.Origin) int { return cmp.Compare(sizes[a], sizes[b]) })
		p.reject(firstKeys[largest], largest, fmt.Errorf("%w: this input asks for %d bytes of names and values, and a node's inputs together may have %d",
			ErrOverLimit, sizes[largest], maxNodeSize))
		for key, claims := range p.wants {
			p.wants[key] = withoutOrigin(claims, largest)
		}
		id := holdID{OverLimit, largest}
		p.doubts[largest] = &doubt{holdID: id, since: p.since(id)}
		total -= sizes[largest]
		delete(sizes, largest)
	}
}

func sizeOf(key ledger.Key, c claim) int {
	size := len(key.Name) + len(c.Value)
	if key.Kind == ledger.Annotation {
		recorded, _ := json.Marshal(c.Value) // Its copy in the record is among the annotations too.
		size += len(recorded)
	}
	return size
}

// ErrOverLimit rejects all the keys of an input at once.
var ErrOverLimit = errors.New("over the limit")
