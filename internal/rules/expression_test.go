package rules

import (
	"strings"
	"testing"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

func holding(value string) map[string]nfd.Features {
	elements := values{"x": value}
	return map[string]nfd.Features{
		"attribute": {Attributes: map[string]nfd.AttributeFeatureSet{"a.b": {Elements: elements}}},
		"instance":  {Instances: map[string]nfd.InstanceFeatureSet{"a.b": {Elements: []nfd.InstanceFeature{{Attributes: elements}}}}},
	}
}

func applyTo(t *testing.T, features nfd.Features, element, expression string) Outcome {
	t.Helper()
	r := compile(t, "matchFeatures: [{feature: a.b, matchExpressions: {"+element+": {"+expression+"}}}]")
	return NewScope([]*nfd.Features{&features}, nil).Evaluate(r)
}

func TestOperators(t *testing.T) {
	type inputs = []string
	for _, c := range []struct {
		expression           string
		match, noMatch, fail inputs
		flag, missing        State
	}{
		{expression: "op: Exists", match: inputs{"", "x"}, flag: Match},
		{expression: "op: DoesNotExist", noMatch: inputs{"", "x"}, missing: Match},
		{expression: `op: ""`, match: inputs{""}, flag: Match, missing: Match},
		{expression: `op: In, value: [a, ""]`, match: inputs{"a", ""}, noMatch: inputs{"A", "ab"}},
		{expression: "op: In, value: [a], type: ignored", match: inputs{"a"}},
		{expression: "op: NotIn, value: [a, b]", match: inputs{"A", ""}, noMatch: inputs{"a", "b"}},
		{expression: "op: InRegexp, value: [^a, b.]", match: inputs{"ax", "xbx"}, noMatch: inputs{"xa", "b", "A"}},
		{expression: "op: IsTrue", match: inputs{"true"}, noMatch: inputs{"True", "1", "", "false"}},
		{expression: "op: IsFalse", match: inputs{"false"}, noMatch: inputs{"False", "0", "", "true"}},
		{expression: `op: Gt, value: ["9"]`, match: inputs{"10", "+10", "010"}, noMatch: inputs{"9", "-10"},
			fail: inputs{"", " 10", "10.0", "0x10", "1_0", "9223372036854775808"}},
		{expression: `op: Ge, value: ["-1"]`, match: inputs{"-1", "0"}, noMatch: inputs{"-2"}},
		{expression: `op: Lt, value: ["9"]`, match: inputs{"8"}, noMatch: inputs{"9", "10"}},
		{expression: `op: Le, value: ["9"]`, match: inputs{"8", "9"}, noMatch: inputs{"10"}},
		{expression: `op: GtLt, value: ["1", "3"]`, match: inputs{"2"}, noMatch: inputs{"0", "1", "3", "4"}},
		{expression: `op: GeLe, value: ["1", "3"]`, match: inputs{"1", "2", "3"}, noMatch: inputs{"0", "4"}},
		{expression: `op: Gt, value: ["1.9"], type: version`, match: inputs{"1.10", "v2", "1.9.1", "22.04"},
			noMatch: inputs{"1", "1.9.0", "1.9.0-rc1", "1.9+build"},
			fail:    inputs{"", "v", "x1", "2x", "2.", "2..1", "2.1x", "2.x", "-2", "+2", " 2", "2.99999999999999999999"}},
		{expression: `op: GeLe, value: ["2", "2"], type: version`, match: inputs{"2.0.0"}, noMatch: inputs{"2.0.1"}},
		{expression: `op: GtLt, value: ["3", "1"], type: version`, noMatch: inputs{"2"}},
	} {
		for want, list := range map[State]inputs{Match: c.match, NoMatch: c.noMatch, Failed: c.fail} {
			for _, input := range list {
				for kind, features := range holding(input) {
					wantState(t, inputs{c.expression, kind, input}, applyTo(t, features, "x", c.expression), want)
					wantState(t, inputs{c.expression, kind, "missing"}, applyTo(t, features, "other", c.expression), c.missing)
				}
			}
		}
		flags := nfd.Features{Flags: map[string]nfd.FlagFeatureSet{"a.b": {Elements: map[string]nfd.Nil{"x": {}}}}}
		wantState(t, c.expression+" on a flag", applyTo(t, flags, "x", c.expression), c.flag)
		wantState(t, c.expression+" on a missing flag", applyTo(t, flags, "other", c.expression), c.missing)
		wantState(t, c.expression+" on a missing feature", applyTo(t, nfd.Features{}, "x", c.expression), NoMatch)
	}
}

func TestKernelReleasesAreVersions(t *testing.T) {
	for release, version := range map[string]string{
		"5.14.0-427.el9.x86_64":              "5.14.0",
		"4.18.0-553.16.1.el8_10.x86_64":      "4.18.0",
		"6.8.0-1015-aws":                     "6.8.0",
		"6.12.38+deb13-amd64":                "6.12.38",
		"6.12.38_deb13-amd64":                "6.12.38",
		"5.15.153.1-microsoft-standard-WSL2": "5.15.153",
		"5.14.21-150500.55.65-default":       "5.14.21",
		"6.1.21-v8+":                         "6.1.21",
		"6.1.100+":                           "6.1.100",
		"6.6.35.1-1.azl3":                    "6.6.35",
		"6.10.0-0.rc7.58.fc41.aarch64+64k":   "6.10.0",
		"5.10.104custom":                     "5.10.104",
		"6.11-rc1":                           "6.11.0",
		"6.9~rc3":                            "6.9.0",
	} {
		exactly := `op: GeLe, type: version, value: ["` + version + `", "` + version + `"]`
		wantState(t, release, applyTo(t, holding(release)["attribute"], "x", exactly), Match)
		wantState(t, release, applyTo(t, holding(version)["attribute"], "x", `op: Lt, type: version, value: ["`+release+`"]`), NoMatch)
	}
}

func TestAnInvalidRuleNamesItsFieldAndFailsOnEveryNode(t *testing.T) {
	cases := map[string]string{
		"matchFeatures: [{feature: a.b}, {}]":                                    "matchFeatures[1].feature: it is empty",
		"matchFeatures: [{feature: a.b, matchExpressions: {x: null}}]":           "matchFeatures[0].matchExpressions[x]: it has no op",
		"matchAny: [{}, {matchFeatures: [{feature: a.b, matchName: {op: In}}]}]": "matchAny[1].matchFeatures[0].matchName: In takes at least one value",
		"labelsTemplate: '{{'":                                                   "labelsTemplate: ",
		"varsTemplate: '{{ env }}'":                                              "varsTemplate: ",
	}
	for expression, cause := range map[string]string{
		"op: in":                              `unknown operator "in" (valid: In,`,
		"op: Exists, value: [a]":              "Exists takes no values, and has 1",
		"op: IsTrue, value: [a]":              "IsTrue takes no values, and has 1",
		"op: InRegexp":                        "InRegexp takes at least one value",
		"op: InRegexp, value: [a, (]":         "error parsing regexp",
		"op: Gt":                              "Gt takes one value, and has 0",
		`op: GtLt, value: ["1"]`:              "GtLt takes two values, and has 1",
		`op: Gt, value: ["1.5"]`:              `"1.5" is not an integer`,
		"op: Gt, value: [new], type: version": `"new" is not a version`,
		`op: Gt, value: ["1"], type: float`:   `unknown type "float"`,
		`op: GeLe, value: ["1", "1"]`:         "the first bound, 1, is not less than the second, 1",
	} {
		cases["matchFeatures: [{feature: a.b, matchExpressions: {x: {"+expression+"}}}]"] = "matchFeatures[0].matchExpressions[x]: " + cause
	}
	for fields, want := range cases {
		r := compile(t, fields)
		if r.Invalid == nil || !strings.HasPrefix(r.Invalid.Error(), want) {
			t.Errorf("%s: got %v, want %s", fields, r.Invalid, want)
		}
		wantState(t, fields, NewScope(nil, nil).Evaluate(r), Failed)
	}
}
