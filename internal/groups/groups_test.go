package groups

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/holdfast-k8s/holdfast/internal/plan"
)

func TestNumber(t *testing.T) {
	for name, c := range map[string]struct {
		seats []seat
		want  map[string]int
	}{
		"new":            {[]seat{{"b", true, 0, 0, false}, {"a", true, 0, 0, false}}, map[string]int{"a": 1, "b": 2}},
		"join":           {[]seat{{"a", true, 0, 0, false}, {"b", true, 1, 0, false}}, map[string]int{"a": 2, "b": 1}},
		"gap":            {[]seat{{"a", true, 2, 0, false}, {"b", true, 3, 0, false}, {"c", true, 4, 0, false}}, map[string]int{"a": 2, "b": 3, "c": 1}},
		"newcomer fills": {[]seat{{"a", true, 2, 0, false}, {"b", true, 0, 0, false}}, map[string]int{"a": 2, "b": 1}},
		"not yet off":    {[]seat{{"a", false, 1, 0, false}, {"b", true, 2, 0, false}}, map[string]int{"b": 2}},
		"on its way":     {[]seat{{"a", true, 0, 0, false}, {"b", true, 0, 1, false}}, map[string]int{"a": 2, "b": 1}},
		"moved in":       {[]seat{{"a", true, 1, 0, true}, {"b", true, 1, 0, false}}, map[string]int{"a": 2, "b": 1}},
		"duplicate":      {[]seat{{"a", true, 1, 0, false}, {"b", true, 1, 0, false}}, map[string]int{"a": 1, "b": 2}},
	} {
		if got := number(c.seats); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

// fleet stands in for the planner and the Nodes. Plans and their writes happen at separate moments.
type fleet struct {
	t      *testing.T
	random *rand.Rand
	board  *Board
	spec   *plan.Group
	// part is "" for a node that is no member.
	part     map[string]string
	has      map[string]plan.Number
	inFlight map[string]plan.Standing
	queued   map[string]bool
	moves    int
}

func (f *fleet) lead() {
	f.board, f.inFlight = &Board{}, map[string]plan.Standing{}
	f.board.Track([]*plan.Group{f.spec}, func() []string { return slices.Collect(maps.Keys(f.part)) })
	for node := range f.part {
		f.queued[node] = true
	}
}

func (f *fleet) pick(nodes []string) string {
	slices.Sort(nodes)
	return nodes[f.random.IntN(len(nodes))]
}

// step does one small thing that is due, and reports whether there may be more.
func (f *fleet) step() bool {
	idle := len(f.queued)+len(f.inFlight) == 0
	if idle || f.random.IntN(3) == 0 {
		for _, node := range f.board.Renumber() {
			f.queued[node] = true
		}
		return len(f.queued)+len(f.inFlight) > 0
	}
	node := f.pick(slices.AppendSeq(slices.Collect(maps.Keys(f.queued)), maps.Keys(f.inFlight)))
	if s, planned := f.inFlight[node]; planned {
		f.write(node, s)
		return true
	}
	delete(f.queued, node)
	member := f.part[node] != ""
	s := plan.Standing{Group: f.spec, Member: member, Eligible: member, Had: f.has[node], Next: plan.Number{Part: f.part[node]}}
	if given, found := f.board.Offer(node)["g"]; found && member && given.Part == s.Next.Part {
		s.Next = given
	} else if s.Had.Part == s.Next.Part {
		s.Next = s.Had
	}
	f.inFlight[node] = s
	return true
}

func (f *fleet) write(node string, s plan.Standing) {
	delete(f.inFlight, node)
	written := f.random.IntN(5) > 0
	f.board.Update(node, node, []plan.Standing{s}, written)
	if !written {
		f.queued[node] = true
		return
	}
	if s.Had.Value > 0 && s.Next.Value > 0 && s.Had != s.Next {
		f.moves++
	}
	f.has[node] = s.Next
	for other, number := range f.has {
		if other != node && number == s.Next && number.Value > 0 {
			f.t.Fatalf("%s and %s both have %v", node, other, number)
		}
	}
}

func (f *fleet) settle() {
	for f.step() {
	}
	parts := map[string][]int{}
	for node, part := range f.part {
		if part != "" {
			parts[part] = append(parts[part], f.has[node].Value)
		}
	}
	for part, numbers := range parts {
		if slices.Sort(numbers); numbers[0] != 1 || numbers[len(numbers)-1] != len(numbers) {
			f.t.Fatalf("part %s has %v", part, numbers)
		}
	}
}

func TestNumbersAreNeverSharedAndAlwaysSettle(t *testing.T) {
	for seed := range uint64(100) {
		f := &fleet{
			t: t, random: rand.New(rand.NewPCG(seed, 0)), spec: &plan.Group{},
			part: map[string]string{}, has: map[string]plan.Number{}, queued: map[string]bool{},
		}
		f.spec.Name = "g"
		change := func() {
			node := fmt.Sprint("n", f.random.IntN(8))
			f.part[node], f.queued[node] = []string{"", "a", "a", "b"}[f.random.IntN(4)], true
		}
		f.lead()
		for range 200 {
			switch n := f.random.IntN(30); {
			case n == 0:
				f.lead()
			case n < 6:
				change()
			default:
				f.step()
			}
		}
		f.settle()
		for range 10 {
			f.moves = 0
			change()
			f.settle()
			if f.lead(); f.moves > 1 {
				t.Fatalf("seed %d: one change renumbered %d other nodes", seed, f.moves)
			}
			before := maps.Clone(f.has)
			if f.settle(); !maps.Equal(before, f.has) {
				t.Fatalf("seed %d: a new leader changed %v to %v", seed, before, f.has)
			}
		}
	}
}

func TestAStatusWaitsForEveryNodeAndKeepsUndecidedMembers(t *testing.T) {
	spec := &plan.Group{Listed: []string{"held", "left"}}
	spec.Name = "g"
	var board Board
	board.Track([]*plan.Group{spec}, func() []string { return []string{"held", "left", "new", "unknown"} })
	for node, s := range map[string]plan.Standing{"held": {Undecided: true}, "left": {}, "new": {Member: true}, "unknown": {Undecided: true}} {
		if lists := board.Relist(); len(lists) > 0 {
			t.Fatalf("listed %v too early", lists)
		}
		s.Group = spec
		board.Update(node, node, []plan.Standing{s}, true)
	}
	if got := board.Relist()["g"]; !slices.Equal(got, []string{"held", "new"}) {
		t.Errorf("got %v", got)
	}
}
