package template

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
)

// These functions can build far more than they are given, so the size of the
// result is checked before it exists.

func number(v reflect.Value) float64 { return float64(v.Int()) }

func occurrences(in reflect.Value, of string) float64 {
	return float64(strings.Count(in.String(), of))
}

func costRepeat(m *meter, args []reflect.Value) { m.fit(number(args[0]) * length(args[1])) }

func costIndent(m *meter, args []reflect.Value) {
	m.weigh(args...)
	m.fit(number(args[0]) * (1 + occurrences(args[1], "\n")))
}

func costReplace(m *meter, args []reflect.Value) {
	m.weigh(args...)
	m.fit(occurrences(args[2], args[0].String()) * length(args[1]))
}

func costJoin(m *meter, args []reflect.Value) {
	m.weigh(args...)
	if concrete(args[1]).Kind() == reflect.Slice {
		m.fit(length(args[0]) * (length(args[1]) - 1))
	}
}

func costWrapWith(m *meter, args []reflect.Value) {
	m.weigh(args...)
	// Any two lines in a row are together longer than the width.
	m.fit(2 * length(args[2]) / max(1, number(args[0])) * length(args[1]))
}

func costSplit(m *meter, args []reflect.Value) {
	m.weigh(args...)
	parts := 1 + occurrences(args[len(args)-1], args[0].String())
	if len(args) == 3 && number(args[1]) >= 0 {
		parts = min(parts, number(args[1]))
	}
	m.fit(parts * slotBytes)
}

func costTrim(m *meter, args []reflect.Value) {
	m.weigh(args...)
	m.read(length(args[0]) * length(args[1]) / 8)
}

func costUntil(m *meter, args []reflect.Value) { m.fit(math.Abs(number(args[0])) * slotBytes) }

func costUntilStep(m *meter, args []reflect.Value) {
	m.fit(count(number(args[0]), number(args[1]), number(args[2])) * slotBytes)
}

func costSeq(m *meter, args []reflect.Value) {
	n := 0.0
	switch len(args) {
	case 1:
		n = math.Abs(number(args[0]))
	case 2:
		n = math.Abs(number(args[1]) - number(args[0]))
	case 3:
		n = count(number(args[0]), number(args[2]), number(args[1]))
	}
	m.fit(n * slotBytes)
	m.step(n)
}

// count is about how many numbers Sprig lists from start to stop.
func count(start, stop, step float64) float64 {
	if step == 0 || (stop-start)/step < 0 {
		return 0
	}
	if math.Abs(stop)+math.Abs(step) >= math.MaxInt-2048 {
		return math.Inf(1) // its counter could wrap around
	}
	return (stop - start) / step
}

func costPrintf(m *meter, args []reflect.Value) {
	m.weigh(args[0])
	w := m.weigh(args[1:]...)
	widest := 0.0
	for _, arg := range args[1:] {
		if arg = concrete(arg); arg.CanInt() {
			widest = max(widest, math.Abs(number(arg)))
		} else if arg.CanUint() {
			widest = max(widest, float64(arg.Uint()))
		}
	}
	size := w.bytes
	for format := args[0].String(); ; {
		_, rest, _ := strings.Cut(format, "%")
		end := len(rest) - len(strings.TrimLeft(rest, "+-# .*[]0123456789"))
		if end == len(rest) {
			m.fit(size + padding(rest, widest)*w.slots)
			return
		}
		flags, verb := rest[:end], rest[end]
		if err := checkDirective(flags, verb, w); err != nil {
			panic(err)
		}
		// A width pads every element, and an index reuses an argument.
		size += padding(flags, widest) * w.slots
		if strings.Contains(flags, "[") {
			size += w.bytes
			m.read(w.bytes)
		}
		m.fit(size)
		format = rest[end+1:]
	}
}

// checkDirective refuses addresses, and malformed directives whose end fmt
// could see elsewhere than costPrintf does.
func checkDirective(flags string, verb byte, w weight) error {
	if strings.LastIndex(flags, "[") > strings.LastIndex(flags, "]") || verb == '%' && flags != "" {
		return fmt.Errorf("malformed directive %q", "%"+flags+string(rune(verb)))
	}
	if verb == 'p' || w.nestedPointer && (strings.Contains(flags, "#") || !strings.ContainsRune("vsqT%", rune(verb))) {
		return errors.New("the format prints a memory address, which changes from pass to pass")
	}
	return nil
}

// padding adds up the width and precision in flags; star is the most that "*"
// can stand for.
func padding(flags string, star float64) float64 {
	total, digits := 0.0, 0.0
	for _, c := range flags {
		if '0' <= c && c <= '9' {
			digits = min(10*digits+float64(c-'0'), math.MaxInt32)
			continue
		}
		total, digits = total+digits, 0
		if c == '*' {
			total += star
		}
	}
	return total + digits
}
