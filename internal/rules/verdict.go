package rules

import "slices"

// State is how a rule, or a part of one, came out.
type State uint8

// The states, in the order in which they decide a conjunction: a part that is known not to match settles it.
const (
	NoMatch State = iota
	// Unknown means that it depends on something in a Gap.
	Unknown
	// Failed means that the rule is invalid, or cannot be applied to what this node has.
	Failed
	Match
)

// verdict is a state with its reason.
type verdict struct {
	state  State
	causes []string
	err    error
}

func verdictOf(matches bool, err error) verdict {
	switch {
	case err != nil:
		return verdict{state: Failed, err: err}
	case matches:
		return verdict{state: Match}
	}
	return verdict{}
}

func unknownBecause(causes []string) verdict { return verdict{state: Unknown, causes: causes} }

func (v verdict) and(other verdict) verdict {
	switch {
	case v.state == Unknown && other.state == Unknown:
		return unknownBecause(slices.Concat(v.causes, other.causes))
	case other.state < v.state:
		return other
	}
	return v
}

// or lets a failure win even over a match, as in NFD: the matched elements would be incomplete.
func (v verdict) or(other verdict) verdict {
	switch {
	case v.state == Failed:
		return v
	case v.state == Unknown && other.state == Unknown:
		return v.and(other)
	case other.state == Failed || other.state > v.state:
		return other
	}
	return v
}
