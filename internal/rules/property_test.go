package rules

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

const seeds = 4000

func show(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func agree(a, b Outcome) bool {
	return a.State == b.State && maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Vars, b.Vars)
}

func evaluateAll(layers []*nfd.Features, gaps []Gap, list []*Rule) (outcomes []Outcome) {
	scope := NewScope(layers, gaps)
	for _, r := range list {
		outcomes = append(outcomes, scope.Evaluate(r))
	}
	return outcomes
}

// wantCommon guards against a generator that makes a property vacuous.
func wantCommon(t *testing.T, counts map[State]int, states ...State) {
	t.Helper()
	for _, state := range states {
		if counts[state] < seeds/10 {
			t.Errorf("only %d outcomes were %s", counts[state], state)
		}
	}
}

func TestTheEngineAgreesWithANaiveEvaluator(t *testing.T) {
	counts := map[State]int{}
	for seed := range seeds {
		g := newGenerator(seed)
		layers, list := upTo(g, 3, g.layer), g.rules()
		reference := newNaive(layers)
		for i, got := range evaluateAll(layers, nil, list) {
			if want := reference.evaluate(list[i].Spec); !agree(got, want) {
				t.Fatalf("seed %d: got %+v, want %+v\n%s\n%s", seed, got, want, show(list[:i+1]), show(layers))
			}
			counts[got.State]++
		}
	}
	wantCommon(t, counts, Match, NoMatch, Failed)
}

func TestEvaluationIsRepeatableAndChangesNothing(t *testing.T) {
	for seed := range seeds / 4 {
		g := newGenerator(seed)
		layers, list := upTo(g, 3, g.layer), g.rules()
		gaps := upTo(g, 2, func() Gap { return gapIn(pick(g, featurePool), pick(g, namePool)) })
		before := show([]any{layers, list})
		first, second := evaluateAll(layers, gaps, list), evaluateAll(layers, gaps, list)
		for i, a := range first {
			if b := second[i]; !agree(a, b) || !reflect.DeepEqual(a.Causes, b.Causes) || fmt.Sprint(a.Err) != fmt.Sprint(b.Err) {
				t.Fatalf("seed %d: first %+v, then %+v", seed, a, b)
			}
		}
		if after := show([]any{layers, list}); after != before {
			t.Fatalf("seed %d: the inputs changed from\n%s\nto\n%s", seed, before, after)
		}
	}
}

func TestAKnownOutcomeHoldsHoweverTheGapsAreFilled(t *testing.T) {
	counts := map[State]int{}
	for seed := range seeds {
		g := newGenerator(seed)
		layers, list := upTo(g, 3, g.layer), g.rules()
		var places [][]string
		var gaps []Gap
		for _, i := range g.Perm(len(featurePool))[:1+g.IntN(2)] {
			place := append([]string{featurePool[i]}, upTo(g, 1, func() string { return pick(g, namePool) })...)
			places, gaps = append(places, place), append(gaps, gapIn(place[0], place[1:]...))
		}
		outcomes := evaluateAll(layers, gaps, list)
		for range 3 {
			filled := layers
			for _, place := range places {
				filled = g.fill(filled, place[0], place[1:]...)
			}
			reference := newNaive(filled)
			for i, got := range outcomes {
				want := reference.evaluate(list[i].Spec)
				// What later rules see of a failed one is up to the caller.
				if got.State != Unknown && (got.State == Failed) != (want.State == Failed) {
					break
				}
				if counts[got.State]++; got.State != Unknown && !agree(got, want) {
					t.Fatalf("seed %d: with gaps in %v got %+v, but filled %+v\n%s\n%s", seed, places, got, want, show(list[:i+1]), show(filled))
				}
			}
		}
	}
	wantCommon(t, counts, Match, NoMatch, Unknown)
}

func TestATermOnAnUnknownFeatureIsUnknown(t *testing.T) {
	everywhere := []Gap{{Cause: "gone", Feature: func(string) bool { return true }}}
	for seed := range seeds {
		g := newGenerator(seed)
		spec := nfd.Rule{MatchFeatures: nfd.FeatureMatcher{g.term()}}
		wantState(t, seed, NewScope(upTo(g, 3, g.layer), everywhere).Evaluate(Compile(spec)), Unknown)
	}
}

func TestAnExplanationAgreesWithTheOutcome(t *testing.T) {
	counts := map[State]int{}
	for seed := range seeds {
		g := newGenerator(seed)
		layers, list := upTo(g, 3, g.layer), g.rules()
		scope := NewScope(layers, nil)
		for i, want := range evaluateAll(layers, nil, list) {
			got, checks := scope.Explain(list[i])
			scope.Evaluate(list[i])
			blamed := slices.ContainsFunc(checks, func(c Check) bool { return c.State != Match })
			if !agree(got, want) || got.State == Match && blamed || got.State == NoMatch && !blamed {
				t.Fatalf("seed %d: %+v is explained as %+v by %+v\n%s\n%s", seed, want, got, checks, show(list[i]), show(layers))
			}
			counts[got.State]++
		}
	}
	wantCommon(t, counts, Match, NoMatch)
}
