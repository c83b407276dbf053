package rules

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// naive is a second evaluator, for valid rules and known features. It shares no code with the engine: it merges copies
// of the features, compiles nothing, and evaluates every part before it looks at any result.
type naive struct {
	flags, attributes map[string]values
	instances         map[string][]values
}

func newNaive(layers []*nfd.Features) naive {
	n := naive{map[string]values{}, map[string]values{"rule.matched": {}}, map[string][]values{}}
	for _, layer := range layers {
		for name, set := range layer.Flags {
			n.flags[name] = merged(n.flags[name])
			for flag := range set.Elements {
				n.flags[name][flag] = ""
			}
		}
		for name, set := range layer.Attributes {
			n.attributes[name] = merged(n.attributes[name], set.Elements)
		}
		for name, set := range layer.Instances {
			n.instances[name] = append([]values{}, n.instances[name]...)
			for _, instance := range set.Elements {
				n.instances[name] = append(n.instances[name], merged(instance.Attributes))
			}
		}
	}
	return n
}

func merged(all ...values) values {
	result := values{}
	for _, one := range all {
		maps.Copy(result, one)
	}
	return result
}

func stateOf(matches bool) State { return map[bool]State{true: Match, false: NoMatch}[matches] }

// firstOf returns the first of the ranked states that is among the results, or else the last.
func firstOf(results []State, ranked ...State) State {
	return ranked[slices.IndexFunc(ranked, func(s State) bool { return slices.Contains(results, s) || s == ranked[len(ranked)-1] })]
}

func every(results ...State) State { return firstOf(results, NoMatch, Failed, Match) }
func some(results ...State) State  { return firstOf(results, Failed, Match, NoMatch) }

// naiveNumber knows only the small numbers and versions that the generator uses.
func naiveNumber(text string, kind nfd.ValueType) (int, bool) {
	if kind == "" {
		number, err := strconv.Atoi(text)
		return number, err == nil
	}
	release, _, _ := strings.Cut(text, "-")
	total := 0
	for _, part := range strings.Split(release+".0.0", ".")[:3] {
		number, err := strconv.Atoi(part)
		if err != nil {
			return 0, false
		}
		total = total*1000 + number
	}
	return total, true
}

func naiveValue(e *nfd.MatchExpression, input string) State {
	if e.Op == "InRegexp" {
		return stateOf(regexp.MustCompile(strings.Join(e.Value, "|")).MatchString(input))
	}
	listed := slices.Contains(e.Value, input)
	if matches, found := map[nfd.MatchOp]bool{
		"": true, "Exists": true, "DoesNotExist": false, "In": listed, "NotIn": !listed, "IsTrue": input == "true", "IsFalse": input == "false",
	}[e.Op]; found {
		return stateOf(matches)
	}
	x, ok := naiveNumber(input, e.Type)
	if !ok {
		return Failed
	}
	a, _ := naiveNumber(e.Value[0], e.Type)
	b, _ := naiveNumber(e.Value[len(e.Value)-1], e.Type)
	return stateOf(map[nfd.MatchOp]bool{"Gt": x > a, "Ge": x >= a, "Lt": x < a, "Le": x <= a, "GtLt": a < x && x < b, "GeLe": a <= x && x <= b}[e.Op])
}

func naiveElement(e *nfd.MatchExpression, set values, name string, isFlag bool) State {
	value, present := set[name]
	switch {
	case set == nil:
		return NoMatch
	case !present:
		return stateOf(e.Op == "" || e.Op == "DoesNotExist")
	case isFlag:
		return stateOf(e.Op == "" || e.Op == "Exists")
	}
	return naiveValue(e, value)
}

func (n naive) expressions(feature string, set nfd.MatchExpressionSet) (State, []values) {
	flags, attributes := n.flags[feature], n.attributes[feature]
	results := []State{stateOf(flags != nil || attributes != nil)}
	var elements []values
	for _, name := range slices.Sorted(maps.Keys(set)) {
		asFlag, asAttribute := naiveElement(set[name], flags, name, true), naiveElement(set[name], attributes, name, false)
		results = append(results, some(asFlag, asAttribute))
		if set[name].Op == "DoesNotExist" {
			results = append(results, naiveElement(set[name], merged(flags, attributes), name, true))
		}
		if asFlag == Match {
			elements = append(elements, values{"Name": name})
		}
		if asAttribute == Match {
			elements = append(elements, values{"Name": name, "Value": attributes[name]})
		}
	}
	alternatives := []State{every(results...)}
	if alternatives[0] != Match {
		elements = nil
	}
	for _, instance := range n.instances[feature] {
		results = nil
		for name, e := range set {
			results = append(results, naiveElement(e, instance, name, false))
		}
		if alternatives = append(alternatives, every(results...)); every(results...) == Match {
			elements = append(elements, instance)
		}
	}
	return some(alternatives...), elements
}

func (n naive) names(feature string, e *nfd.MatchExpression) (State, []values) {
	var results []State
	var elements []values
	try := func(element values, names ...string) {
		from := len(results)
		for _, name := range names {
			results = append(results, naiveValue(e, name))
		}
		if slices.Contains(results[from:], Match) {
			elements = append(elements, element)
		}
	}
	for name := range n.flags[feature] {
		try(values{"Name": name}, name)
	}
	for name, value := range n.attributes[feature] {
		try(values{"Name": name, "Value": value}, name)
	}
	slices.SortStableFunc(elements, func(a, b values) int { return cmp.Compare(a["Name"], b["Name"]) })
	for _, instance := range n.instances[feature] {
		try(instance, slices.Collect(maps.Keys(instance))...)
	}
	return some(results...), elements
}

type naiveData map[string]map[string][]values

func (n naive) matcher(terms nfd.FeatureMatcher) (State, naiveData) {
	var results []State
	data := naiveData{}
	for _, term := range terms {
		feature := strings.ToLower(term.Feature)
		domain, name, _ := strings.Cut(term.Feature, ".")
		if data[domain] == nil {
			data[domain] = map[string][]values{}
		}
		add := func(result State, elements []values) {
			results, data[domain][name] = append(results, result), append(data[domain][name], elements...)
		}
		add(stateOf(n.flags[feature] != nil || n.attributes[feature] != nil || n.instances[feature] != nil), nil)
		if term.MatchExpressions != nil {
			add(n.expressions(feature, *term.MatchExpressions))
		}
		if term.MatchName != nil {
			add(n.names(feature, term.MatchName))
		}
	}
	return every(results...), data
}

func naiveExpand(text string, runs []naiveData, static values) (values, bool) {
	result := values{}
	for _, data := range runs {
		var output strings.Builder
		if template.Must(template.New("").Option("missingkey=error").Parse(text)).Execute(&output, data) != nil {
			return nil, false
		}
		for line := range strings.Lines(output.String()) {
			key, value, found := strings.Cut(strings.TrimSpace(line), "=")
			if found {
				result[key] = value
			} else if key != "" {
				return nil, false
			}
		}
	}
	return merged(result, static), true
}

func (n naive) evaluate(r nfd.Rule) Outcome {
	var runs []naiveData
	run := func(terms nfd.FeatureMatcher) State {
		result, data := n.matcher(terms)
		if result == Match {
			runs = append(runs, data)
		}
		return result
	}
	entries := []State{stateOf(len(r.MatchAny) == 0)}
	for _, entry := range r.MatchAny {
		entries = append(entries, run(entry.MatchFeatures))
	}
	if first := slices.Index(entries, Match); first >= 0 && r.LabelsTemplate+r.VarsTemplate == "" {
		entries = entries[:first+1]
	}
	result := some(entries...)
	if len(r.MatchFeatures) > 0 {
		result = every(result, run(r.MatchFeatures))
	}
	if result != Match {
		return Outcome{State: result}
	}
	labels, labelsOK := naiveExpand(r.LabelsTemplate, runs, r.Labels)
	vars, varsOK := naiveExpand(r.VarsTemplate, runs, r.Vars)
	if !labelsOK || !varsOK {
		return Outcome{State: Failed}
	}
	n.attributes["rule.matched"] = merged(n.attributes["rule.matched"], labels, vars)
	return Outcome{State: Match, Labels: labels, Vars: vars}
}
