package ledger

import (
	"fmt"
	"strings"
	"time"
)

// String describes a hold for people.
func (h Hold) String() string {
	what := fmt.Sprintf("%d keys", len(h.Keys))
	if len(h.Keys) == 1 {
		what = h.Keys[0].String()
	}
	limit := "without limit"
	if !h.Until.IsZero() {
		limit = "until " + h.Until.UTC().Format(time.RFC3339)
	}
	return fmt.Sprintf("%s (%s): %s held since %s, %s", h.Reason, h.Cause, what, h.Since.UTC().Format(time.RFC3339), limit)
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
