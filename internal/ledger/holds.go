package ledger

import (
	"fmt"
	"strings"
	"time"
)

// Describe names the first few keys, and counts the rest.
func Describe(keys []Key) string {
	const named = 3
	var names []string
	for _, key := range keys[:min(len(keys), named)] {
		names = append(names, key.String())
	}
	if len(keys) > named {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(keys)-named)
	}
	return strings.Join(names, ", ")
}

// String describes a hold for people.
func (h Hold) String() string {
	limit := "without limit"
	if !h.Until.IsZero() {
		limit = "until " + h.Until.UTC().Format(time.RFC3339)
	}
	return fmt.Sprintf("%s (%s): %s held since %s, %s", h.Reason, h.Cause, Describe(h.Keys), h.Since.UTC().Format(time.RFC3339), limit)
}

// describeHolds returns the holds annotation, which is for people and is never read back.
func (l *Ledger) describeHolds() string {
	var lines []string
	for _, hold := range l.Holds {
		if len(hold.Keys) > 0 {
			lines = append(lines, hold.String())
		}
	}
	return strings.Join(lines, "; ")
}
