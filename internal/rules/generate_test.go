package rules

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// The pools are small, so that rules and features often meet.
var (
	featurePool  = []string{"d.a", "d.b", "e.c"}
	namePool     = []string{"1", "2", "x"}
	valuePool    = []string{"1", "2", "3", "true", "false", "2.1.0-4.el9_2", ""}
	templatePool = []string{
		"{{range $d, $fs := .}}{{range $f, $list := $fs}}{{$d}}{{$f}}{{len $list}}={{$list}}\n{{end}}{{end}}",
		"{{range .}}{{range .}}{{range .}}{{with index . \"Name\"}}{{.}}=2\n{{end}}{{end}}{{end}}{{end}}",
		"x={{len .d.a}}",
		"1=true",
	}
	expressionPool = []nfd.MatchExpression{
		{}, {Op: "Exists"}, {Op: "Exists"}, {Op: "DoesNotExist"}, {Op: "DoesNotExist"}, {Op: "IsTrue"}, {Op: "IsFalse"},
		{Op: "In", Value: []string{"1", "x"}}, {Op: "NotIn", Value: []string{"2", ""}}, {Op: "InRegexp", Value: []string{"^2", "e$"}},
		{Op: "Gt", Value: []string{"1"}}, {Op: "Ge", Value: []string{"2"}}, {Op: "Lt", Value: []string{"2"}}, {Op: "Le", Value: []string{"2"}},
		{Op: "GtLt", Value: []string{"1", "3"}}, {Op: "GeLe", Value: []string{"2", "3"}},
		{Op: "Gt", Value: []string{"2.0.9"}, Type: "version"}, {Op: "GeLe", Value: []string{"1", "2.1"}, Type: "version"},
	}
)

type generator struct{ *rand.Rand }

func newGenerator(seed int) generator { return generator{rand.New(rand.NewPCG(uint64(seed), 0))} }

func pick[T any](g generator, pool []T) T { return pool[g.IntN(len(pool))] }

func upTo[T any](g generator, most int, one func() T) (list []T) {
	for range g.IntN(most + 1) {
		list = append(list, one())
	}
	return list
}

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) values() (result values) {
	for range g.IntN(4) {
		result = merged(result, values{pick(g, namePool): pick(g, valuePool)})
	}
	return result
}

func (g generator) layer() *nfd.Features {
	layer := nfd.NewFeatures()
	for _, name := range featurePool {
		if g.oneIn(3) {
			layer.Flags[name] = nfd.NewFlagFeatures(upTo(g, 2, func() string { return pick(g, namePool) })...)
		}
		if g.oneIn(2) {
			layer.Attributes[name] = nfd.AttributeFeatureSet{Elements: g.values()}
		}
		if g.oneIn(3) {
			layer.Instances[name] = nfd.InstanceFeatureSet{
				Elements: upTo(g, 2, func() nfd.InstanceFeature { return nfd.InstanceFeature{Attributes: g.values()} }),
			}
		}
	}
	return layer
}

func (g generator) term() nfd.FeatureMatcherTerm {
	term := nfd.FeatureMatcherTerm{Feature: pick(g, slices.Concat(featurePool, []string{"D.a", Backreferences, Backreferences}))}
	if !g.oneIn(4) {
		term.MatchExpressions = &nfd.MatchExpressionSet{}
		for range g.IntN(3) {
			(*term.MatchExpressions)[pick(g, namePool)] = new(pick(g, expressionPool))
		}
	}
	if g.oneIn(4) {
		term.MatchName = new(pick(g, expressionPool))
	}
	return term
}

func (g generator) rule() nfd.Rule {
	r := nfd.Rule{Labels: g.values(), Vars: g.values(), MatchFeatures: upTo(g, 2, g.term)}
	if g.oneIn(3) {
		r.MatchAny = upTo(g, 3, func() nfd.MatchAnyElem { return nfd.MatchAnyElem{MatchFeatures: upTo(g, 2, g.term)} })
	}
	if g.oneIn(3) {
		r.LabelsTemplate = pick(g, templatePool)
	}
	if g.oneIn(6) {
		r.VarsTemplate = pick(g, templatePool)
	}
	return r
}

// rulePool is shared by all seeds, because compiling a template costs far more than running it.
var rulePool = sync.OnceValue(func() (pool []*Rule) {
	g := newGenerator(-1)
	for range 1000 {
		pool = append(pool, Compile(g.rule()))
	}
	return pool
})

func (g generator) rules() []*Rule { return upTo(g, 8, func() *Rule { return pick(g, rulePool()) }) }

// fill returns a copy of the layers in which one element of a feature is drawn anew or, without an element, all of it.
func (g generator) fill(layers []*nfd.Features, feature string, element ...string) (filled []*nfd.Features) {
	var hasFlags, hasAttributes bool
	for _, layer := range layers {
		layer = layer.DeepCopy()
		flags, isFlags := layer.Flags[feature]
		attributes, isAttributes := layer.Attributes[feature]
		hasFlags, hasAttributes = cmp.Or(hasFlags, isFlags), cmp.Or(hasAttributes, isAttributes)
		if len(element) == 0 {
			delete(layer.Flags, feature)
			delete(layer.Attributes, feature)
			delete(layer.Instances, feature)
		} else {
			delete(flags.Elements, element[0])
			delete(attributes.Elements, element[0])
		}
		filled = append(filled, layer)
	}
	extra := nfd.NewFeatures()
	if len(element) == 0 {
		drawn, other := g.layer(), func(name string) bool { return name != feature }
		maps.DeleteFunc(drawn.Flags, func(name string, _ nfd.FlagFeatureSet) bool { return other(name) })
		maps.DeleteFunc(drawn.Attributes, func(name string, _ nfd.AttributeFeatureSet) bool { return other(name) })
		maps.DeleteFunc(drawn.Instances, func(name string, _ nfd.InstanceFeatureSet) bool { return other(name) })
		return append(filled, drawn)
	}
	if (hasFlags || !hasAttributes) && g.oneIn(2) {
		extra.Flags[feature] = nfd.NewFlagFeatures(element[0])
	}
	if (hasAttributes || !hasFlags) && g.oneIn(2) {
		extra.Attributes[feature] = nfd.AttributeFeatureSet{Elements: values{element[0]: pick(g, valuePool)}}
	}
	return append(filled, extra)
}
