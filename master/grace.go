package master

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/holdfast-k8s/holdfast/internal/plan"
)

// Grace is how long something is held: a duration, or Never.
type Grace time.Duration

// Never is the grace period that does not end.
const Never = Grace(plan.Forever)

func (g Grace) String() string {
	if g == Never {
		return "never"
	}
	return time.Duration(g).String()
}

// Set reads "never" or a duration with a unit. A bare number is refused: 300 taken for nanoseconds,
// as NFD's durations are, would turn the protection off.
func (g *Grace) Set(text string) error {
	if text == "never" {
		*g = Never
		return nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return fmt.Errorf("%q is not a grace period: use a duration such as 5m, 0, or never", text)
	}
	*g = Grace(duration)
	return nil
}

// UnmarshalJSON takes what Set does.
func (g *Grace) UnmarshalJSON(data []byte) error { return g.Set(strings.Trim(string(data), `"`)) }

// MarshalJSON writes what UnmarshalJSON reads.
func (g Grace) MarshalJSON() ([]byte, error) { return json.Marshal(g.String()) }
