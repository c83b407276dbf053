// Package ranges names entries of a sorted list by position, as in "0-45,50".
// Annotations use it to refer to keys that the same object already spells out.
package ranges

import (
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"
)

// Format writes ascending positions.
func Format(positions []int) string {
	var b []byte
	for i := 0; i < len(positions); i++ {
		if i > 0 {
			b = append(b, ',')
		}
		first := positions[i]
		for i+1 < len(positions) && positions[i+1] == positions[i]+1 {
			i++
		}
		b = strconv.AppendInt(b, int64(first), 10)
		if positions[i] != first {
			b = strconv.AppendInt(append(b, '-'), int64(positions[i]), 10)
		}
	}
	return string(b)
}

// Pick returns the entries of list that text names.
func Pick[T any](text string, list []T) ([]T, error) {
	if text == "" {
		return nil, nil
	}
	var picked []T
	next := 0
	for span := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(span, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.Atoi(from)
		last, err2 := strconv.Atoi(to)
		if err1 != nil || err2 != nil || first < next || last < first || last >= len(list) {
			return nil, fmt.Errorf("%q is not an ascending range within %d entries", span, len(list))
		}
		picked = append(picked, list[first:last+1]...)
		next = last + 1
	}
	return picked, nil
}

// Checksum identifies a list, so that positions are never applied to one that was edited since.
func Checksum(list ...string) string {
	h := fnv.New32a()
	for _, entry := range list {
		_, _ = h.Write(append([]byte(entry), 0))
	}
	return fmt.Sprintf("%08x", h.Sum32())
}
