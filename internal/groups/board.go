// Package groups gathers how each node stands in each NodeFeatureGroup, to list the members and number them.
// It keeps nothing that the Nodes do not show, so a new leader starts from an empty Board.
package groups

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/holdfast-k8s/holdfast/internal/plan"
)

// Board has the members of every group. Nodes are known by a key of the caller's choice.
type Board struct {
	mu     sync.Mutex
	groups map[string]*group
}

type group struct {
	version string
	// pending has the nodes that have not been planned with this version. Nothing is decided without them.
	pending sets.Set[string]
	members map[string]*member
	// relist and renumber say what changes have left to do.
	relist, renumber bool
}

type member struct {
	name             string
	listed, eligible bool
	// moved is true from when someone else changes its part until its number is settled.
	moved bool
	// has is what the Node has. given is what it should have next, and offered what a plan was last told.
	has            plan.Number
	given, offered *plan.Number
}

// Track makes the board follow exactly these groups. One that is new or changed waits for all nodes.
func (b *Board) Track(groups []*plan.Group, nodes func() []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	tracked := map[string]*group{}
	for _, spec := range groups {
		g := b.groups[spec.Name]
		if g == nil || g.version != spec.Version {
			g = &group{version: spec.Version, pending: sets.New(nodes()...), members: map[string]*member{}, renumber: true}
		}
		g.relist = true // Someone else may have written the status.
		tracked[spec.Name] = g
	}
	b.groups = tracked
}

// Offer returns a node's new numbers, for a plan. Until Update says how that ended, no other node gets them.
func (b *Board) Offer(node string) (numbers map[string]plan.Number) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for name, g := range b.groups {
		if m := g.members[node]; m != nil && m.given != nil {
			if numbers == nil {
				numbers = map[string]plan.Number{}
			}
			numbers[name], m.offered = *m.given, m.given
		}
	}
	return numbers
}

// Update takes the standings of a node's plan, and whether the Node is known to be as planned.
// It reports whether there is anything for Renumber or Relist to do.
func (b *Board) Update(node, name string, standings []plan.Standing, written bool) (news bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range standings {
		if g := b.groups[s.Group.Name]; g != nil && g.version == s.Group.Version {
			g.update(node, name, s, written)
			news = news || g.ready() && (g.relist || g.renumber)
		}
	}
	return news
}

func (g *group) update(node, name string, s plan.Standing, written bool) {
	var before member
	if m := g.members[node]; m != nil {
		before = *m
	} else if g.pending.Has(node) {
		_, before.listed = slices.BinarySearch(s.Group.Listed, name)
	}
	m := before.after(s, written)
	m.name = name
	g.relist = g.relist || m.listed != before.listed
	if m.counts() || before.counts() {
		g.renumber = g.renumber || m.eligible != before.eligible || m.offered != before.offered || m.has != before.has
	}
	if g.pending.Delete(node); m.listed || m.counts() {
		g.members[node] = &m
	} else {
		delete(g.members, node)
	}
}

// after returns the member as a plan leaves it.
func (m member) after(s plan.Standing, written bool) member {
	m.listed = s.Member || s.Undecided && m.listed
	m.moved = m.moved || m.has.Value > 0 && m.has.Part != s.Had.Part
	if written {
		m.has, m.offered, m.eligible = s.Next, nil, s.Eligible
	} else {
		m.has, m.eligible = s.Had, s.Eligible && s.Had.Part == s.Next.Part
	}
	if m.given != nil && (*m.given == m.has || !m.eligible || m.given.Part != m.has.Part) {
		m.given = nil
	}
	return m
}

// counts reports whether the node matters to the numbering.
func (m member) counts() bool { return m.eligible || m.has.Value > 0 || m.offered != nil }

func (g *group) ready() bool { return g.pending.Len() == 0 }

// Remove forgets a node that is gone.
func (b *Board) Remove(node string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, g := range b.groups {
		if g.pending.Delete(node); g.members[node] != nil {
			delete(g.members, node)
			g.relist, g.renumber = true, true
		}
	}
}

// Renumber gives out the numbers that changes call for, and returns the nodes that need a new plan.
func (b *Board) Renumber() (nodes []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, g := range b.groups {
		if !g.renumber || !g.ready() {
			continue
		}
		g.renumber = false
		for part, seats := range g.seats() {
			for node, value := range number(seats) {
				m, next := g.members[node], plan.Number{Part: part, Value: value}
				switch {
				case next == m.has:
					m.given, m.moved = nil, false
				case m.given == nil || *m.given != next:
					m.given, nodes = &next, append(nodes, node)
				}
			}
		}
	}
	return nodes
}

func (g *group) seats() map[string][]seat {
	parts := map[string][]seat{}
	for node, m := range g.members {
		s := seat{node: node, eligible: m.eligible, has: m.has.Value, moved: m.moved}
		if m.offered != nil && m.offered.Part == m.has.Part {
			s.offered = m.offered.Value
		} else if m.offered != nil {
			parts[m.offered.Part] = append(parts[m.offered.Part], seat{node: node, offered: m.offered.Value})
		}
		if m.counts() {
			parts[m.has.Part] = append(parts[m.has.Part], s)
		}
	}
	return parts
}

// Relist returns the sorted members of each group whose status may be out of date.
func (b *Board) Relist() map[string][]string {
	b.mu.Lock()
	defer b.mu.Unlock()
	lists := map[string][]string{}
	for name, g := range b.groups {
		if !g.relist || !g.ready() {
			continue
		}
		g.relist, lists[name] = false, nil
		for _, m := range g.members {
			if m.listed {
				lists[name] = append(lists[name], m.name)
			}
		}
		slices.Sort(lists[name])
	}
	return lists
}
