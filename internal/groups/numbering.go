package groups

import (
	"cmp"
	"slices"
)

// seat is one node as the numbering of one part sees it. A number of 0 is none.
type seat struct {
	node string
	// eligible is false for a node that only has a number to give up.
	eligible bool
	// has is the number on the Node, and offered one that may be on its way there.
	has, offered int
	// moved is true if it brought its number from another part, and so yields to one that was here.
	moved bool
}

func (s seat) current() int { return cmp.Or(s.offered, s.has) }

func (s seat) turn() int {
	if s.moved {
		return 1
	}
	return 0
}

// number returns the next number of each eligible node, so that n of them come to have 1 to n.
//
// A node keeps its number unless that is above n, so one departure moves at most one other node.
// A number that any node still has, or may be about to get, is not given out: a later call does that.
func number(seats []seat) map[string]int {
	slices.SortFunc(seats, func(a, b seat) int {
		return cmp.Or(cmp.Compare(b.current(), a.current()), cmp.Compare(a.turn(), b.turn()), cmp.Compare(a.node, b.node))
	})
	count, inUse := 0, map[int]bool{}
	for _, s := range seats {
		inUse[s.has], inUse[s.offered] = true, true
		if s.eligible {
			count++
		}
	}
	next, kept, free := make(map[string]int, count), map[int]bool{0: true}, 1
	for _, s := range seats {
		if !s.eligible {
			continue
		}
		own := s.current()
		if kept[own] {
			own = 0
		}
		kept[own] = true
		for free <= count && inUse[free] {
			free++
		}
		if (own == 0 || own > count) && free <= count {
			own, inUse[free] = free, true
		}
		next[s.node] = own
	}
	return next
}
