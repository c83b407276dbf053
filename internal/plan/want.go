package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
)

// maxNodeSize bounds the bytes of names and values that inputs may ask for on one node. The tracking annotations
// and the record repeat them, held keys come on top, and a Node's annotations must fit in 256 KiB.
const maxNodeSize = 96 << 10

// claim is what one input asks for under a key.
type claim struct {
	ledger.Claim
	rank int
	// doubt is set if the input is in doubt, and the claim is the one that it made before.
	doubt *doubt
}

func (p *pass) wantReportLabels() {
	for _, report := range p.counted {
		origin := p.originOf(report)
		p.wantAll(ledger.Label, report.Spec.Labels, func(name string) ledger.Origin {
			if report == p.worker {
				return ledger.WorkerInput(report.Provenance.Labels[name])
			}
			return origin
		})
	}
}

// wantAll adds one input's keys over those of earlier inputs. If it has a key in both spellings, the prefixed one wins.
func (p *pass) wantAll(kind ledger.Kind, values map[string]string, originOf func(name string) ledger.Origin) {
	for name, value := range values {
		key := ledger.Key{Kind: kind, Name: name}
		if !p.DisableAutoPrefix && !strings.Contains(name, "/") {
			key.Name = ledger.DefaultPrefix + name
			if _, both := values[key.Name]; both {
				continue
			}
		}
		p.want(key, claim{Claim: ledger.Claim{Value: value, Origin: originOf(name)}})
	}
}

// want adds a claim, unless the config or the API server would refuse it. A bad claim overrides nothing.
func (p *pass) want(key ledger.Key, c claim) {
	err := p.permits(key, c.Origin)
	if err == nil {
		c.Value, err = canonical(key, c.Value)
	}
	if err != nil {
		p.reject(key, c.Origin, err)
		return
	}
	p.wants[key] = append(withoutOrigin(p.wants[key], c.Origin), c)
}

func withoutOrigin(claims []claim, origin ledger.Origin) []claim {
	return slices.DeleteFunc(claims, func(c claim) bool { return c.Origin == origin })
}

func (p *pass) reject(key ledger.Key, origin ledger.Origin, cause error) {
	if !errors.Is(cause, errTurnedOff) {
		p.Rejected = append(p.Rejected, Rejection{key, origin, cause})
	}
}

// limitWants sets the largest inputs aside until the rest fit on the node. They keep what they had before.
func (p *pass) limitWants() {
	sizes, firstKeys, total := map[ledger.Origin]int{}, map[ledger.Origin]ledger.Key{}, 0
	for key, claims := range p.wants {
		for _, c := range claims {
			size := len(key.Name) + len(c.Value)
			if first, seen := firstKeys[c.Origin]; !seen || key.Compare(first) < 0 {
				firstKeys[c.Origin] = key
			}
			sizes[c.Origin] += size
			total += size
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

// ErrOverLimit rejects all the keys of an input at once.
var ErrOverLimit = errors.New("over the limit")
