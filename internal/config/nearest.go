package config

import (
	"fmt"
	"strings"
)

// Nearest returns the valid word that word most likely is a misspelling of, or "" if none is close.
func Nearest(word string, valid []string) string {
	nearest, least := "", max(2, len(word)/3)+1
	for _, candidate := range valid {
		if d := Distance(strings.ToLower(word), strings.ToLower(candidate)); d < least {
			nearest, least = candidate, d
		}
	}
	return nearest
}

// Suggest returns the end of a message about an unknown word: the nearest valid word, or else all of them.
func Suggest(word string, valid []string) string {
	if nearest := Nearest(word, valid); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	if len(valid) == 0 {
		return ""
	}
	return " (valid: " + strings.Join(valid, ", ") + ")"
}

// Distance counts the insertions, deletions and replacements that turn a into b.
func Distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
