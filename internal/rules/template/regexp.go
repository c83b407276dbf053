package template

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// A pattern is compiled once in a run, where Sprig compiles it for each call.
type pattern struct {
	*regexp.Regexp
	err error
	// perByte is the charge for matching against one byte.
	perByte float64
	// rescans is set if the search for each match may read to the end.
	rescans bool
}

// addRegexps adds the regex functions. To a template, one that panics and its
// "must" variant are the same; only regexMatch hides a bad pattern.
func addRegexps(all map[string]function) {
	for name, build := range map[string]func(*meter) any{
		"regexMatch": func(m *meter) any {
			return func(expr, s string) bool { return m.search(expr, s).MatchString(s) }
		},
		"regexFind": func(m *meter) any {
			return func(expr, s string) string { return m.search(expr, s).FindString(s) }
		},
		"regexFindAll": func(m *meter) any {
			return func(expr, s string, n int) []string { return m.searchAll(expr, s, "", n).FindAllString(s, n) }
		},
		"regexSplit": func(m *meter) any {
			return func(expr, s string, n int) []string { return m.searchAll(expr, s, "", n).Split(s, n) }
		},
		"regexReplaceAll": func(m *meter) any {
			return func(expr, s, with string) string {
				m.fit(float64(strings.Count(with, "$")) * float64(len(s)))
				return m.searchAll(expr, s, with, -1).ReplaceAllString(s, with)
			}
		},
		"regexReplaceAllLiteral": func(m *meter) any {
			return func(expr, s, with string) string {
				return m.searchAll(expr, s, with, -1).ReplaceAllLiteralString(s, with)
			}
		},
	} {
		all[name] = function{build: build, cost: costShallow}
		all[mustName(name)] = all[name]
	}
	all["regexMatch"] = function{cost: costShallow, build: func(m *meter) any {
		return func(expr, s string) bool { return m.compile(expr).err == nil && m.search(expr, s).MatchString(s) }
	}}
}

// search charges for finding one match in s.
func (m *meter) search(expr, s string) *pattern {
	p := m.compile(expr)
	if p.err != nil {
		panic(p.err)
	}
	m.read(p.perByte * float64(len(s)+1))
	return p
}

// searchAll charges for finding up to n matches, and for replacing them. It
// counts them first, giving up at the first that the run cannot afford.
func (m *meter) searchAll(expr, s, replacement string, n int) *pattern {
	p := m.search(expr, s)
	reach := float64(len(s))
	if !p.rescans {
		reach = min(reach, p.perByte)
	}
	perMatch := 2*bytesPerStep + p.perByte*reach
	size := float64(len(replacement) + slotBytes*(1+p.NumSubexp()))
	if affordable := 1 + int(min((maxWork-m.work)/perMatch, MaxValueBytes/size)); n < 0 || n > affordable {
		n = affordable
	}
	matches := float64(len(p.FindAllStringIndex(s, n)))
	m.fit(matches * size)
	m.read(matches * perMatch)
	return p
}

func (m *meter) compile(expr string) *pattern {
	if p, ok := m.patterns[expr]; ok {
		return p
	}
	if m.patterns == nil {
		m.patterns = map[string]*pattern{}
	}
	p := &pattern{}
	m.patterns[expr] = p
	m.step(parseSteps(expr))
	m.allocate(1024 + 256*float64(len(expr)))
	tree, err := syntax.Parse(expr, syntax.Perl)
	if p.err = err; err != nil {
		return p
	}
	instructions, runes, unbounded := measure(tree)
	m.step(4*instructions + runes/8)
	m.allocate(256*instructions + 8*runes)
	p.perByte = instructions * float64(1+tree.MaxCap()/16)
	p.rescans = unbounded && !isRun(tree)
	p.Regexp, p.err = regexp.Compile(expr)
	return p
}

func parseSteps(expr string) float64 {
	steps := 32 + 8*float64(len(expr))
	steps += 4000 * float64(strings.Count(expr, `\p`)+strings.Count(expr, `\P`))
	if strings.Contains(expr, "(?") && (strings.Contains(expr, `\x{`) || utf8.RuneCountInString(expr) < len(expr)) {
		// Ignoring case visits every character of a range.
		steps += 40_000 * float64(strings.Count(expr, "-"))
	}
	return steps
}

// measure estimates the compiled size of re, with its repeats written out.
func measure(re *syntax.Regexp) (instructions, runes float64, unbounded bool) {
	instructions, runes = 1, float64(len(re.Rune))
	if re.Op == syntax.OpLiteral {
		instructions = runes
	}
	unbounded = re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat && re.Max < 0
	for _, sub := range re.Sub {
		i, r, u := measure(sub)
		instructions, runes, unbounded = instructions+i, runes+r, unbounded || u
	}
	if re.Op == syntax.OpRepeat {
		times := float64(max(1, re.Min, re.Max))
		instructions, runes = instructions*times, runes*times
	}
	return instructions, runes, unbounded
}

// isRun recognises patterns such as `\s+`, which stop where their match ends.
func isRun(re *syntax.Regexp) bool {
	return (re.Op == syntax.OpPlus || re.Op == syntax.OpStar) && re.Sub[0].Op == syntax.OpCharClass
}
