package rules

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// ordinal is an integer, or the three numbers of a version.
type ordinal [3]int64

// orderings has, for each ordering operator, the results of comparing the input with each value that match.
var orderings = map[nfd.MatchOp][][]int{
	nfd.MatchGt: {{1}}, nfd.MatchGe: {{0, 1}}, nfd.MatchLt: {{-1}}, nfd.MatchLe: {{-1, 0}},
	nfd.MatchGtLt: {{1}, {-1}}, nfd.MatchGeLe: {{0, 1}, {-1, 0}},
}

func compileOrdering(spec *nfd.MatchExpression) (test, error) {
	wanted, known := orderings[spec.Op]
	if !known {
		return nil, fmt.Errorf("unknown operator %q (valid: %s)", spec.Op, validOperators)
	}
	if err := needsValues(spec, len(wanted)); err != nil {
		return nil, err
	}
	parse := map[nfd.ValueType]func(string) (ordinal, error){nfd.TypeEmpty: parseInteger, nfd.TypeVersion: parseVersion}[spec.Type]
	if parse == nil {
		return nil, fmt.Errorf("unknown type %q (valid: version, or none for integers)", spec.Type)
	}
	bounds := make([]ordinal, len(spec.Value))
	for i, value := range spec.Value {
		var err error
		if bounds[i], err = parse(value); err != nil {
			return nil, err
		}
	}
	if len(bounds) == 2 && spec.Type == nfd.TypeEmpty && bounds[0][0] >= bounds[1][0] {
		return nil, fmt.Errorf("the first bound, %s, is not less than the second, %s", spec.Value[0], spec.Value[1])
	}
	return func(input string) (bool, error) {
		number, err := parse(input)
		if err != nil {
			return false, err
		}
		for i, bound := range bounds {
			if !slices.Contains(wanted[i], slices.Compare(number[:], bound[:])) {
				return false, nil
			}
		}
		return true, nil
	}, nil
}

func parseInteger(text string) (ordinal, error) {
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return ordinal{}, fmt.Errorf("%.80q is not an integer", text)
	}
	return ordinal{number}, nil
}

// parseVersion takes more than semantic versions, because kernel releases are more: 5.14.0-427.el9.x86_64,
// 5.15.153.1-microsoft-standard-WSL2, and 6.12.38_deb13-amd64 as a label has it. Anything may follow the third number.
func parseVersion(text string) (version ordinal, err error) {
	rest := strings.TrimPrefix(text, "v")
	for i := range version {
		suffix := strings.TrimLeftFunc(rest, func(r rune) bool { return '0' <= r && r <= '9' })
		if version[i], err = strconv.ParseInt(rest[:len(rest)-len(suffix)], 10, 64); err != nil {
			break
		}
		if i == len(version)-1 || suffix == "" || strings.ContainsAny(suffix[:1], "-+_~") {
			return version, nil
		}
		// Without a dot here, the next number is empty and fails.
		rest = strings.TrimPrefix(suffix, ".")
	}
	return ordinal{}, fmt.Errorf("%.80q is not a version such as 5, 22.04 or 6.1.0-rc1", text)
}
