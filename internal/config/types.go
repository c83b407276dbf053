package config

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"time"
)

// Duration is written as a Go duration, or in a config also as a number of nanoseconds.
type Duration struct{ time.Duration }

// Set reads a Go duration. With String it makes Duration a flag.Value.
func (d *Duration) Set(text string) error {
	parsed, err := time.ParseDuration(text)
	if err != nil {
		return fmt.Errorf("%q is not a duration such as 30s, 5m or 1h", text)
	}
	d.Duration = parsed
	return nil
}

// UnmarshalJSON takes a string or a number.
func (d *Duration) UnmarshalJSON(data []byte) error {
	var text string
	var nanoseconds float64 // Helm writes large numbers as 6e+10.
	switch {
	case json.Unmarshal(data, &d.Duration) == nil:
	case json.Unmarshal(data, &text) == nil:
		return d.Set(text)
	case json.Unmarshal(data, &nanoseconds) == nil && math.Abs(nanoseconds) < math.MaxInt64:
		d.Duration = time.Duration(nanoseconds)
	default:
		return fmt.Errorf("%s is not a duration such as 30s, 5m or 1h", data)
	}
	return nil
}

// MarshalJSON writes a Go duration.
func (d Duration) MarshalJSON() ([]byte, error) {
	return json.Marshal(d.String())
}

// Regexp is a regular expression that is nil when unset or empty.
type Regexp struct{ *regexp.Regexp }

// Set compiles an expression. With String it makes Regexp a flag.Value.
func (r *Regexp) Set(text string) error {
	if text == "" {
		r.Regexp = nil
		return nil
	}
	compiled, err := regexp.Compile(text)
	if err == nil {
		r.Regexp = compiled
	}
	return err
}

// String returns the expression.
func (r Regexp) String() string {
	if r.Regexp == nil {
		return ""
	}
	return r.Regexp.String()
}

// UnmarshalText is Set.
func (r *Regexp) UnmarshalText(text []byte) error { return r.Set(string(text)) }

// MarshalText is String.
func (r Regexp) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// AppendText hides the embedded method, which fails on nil.
func (r Regexp) AppendText(text []byte) ([]byte, error) { return append(text, r.String()...), nil }
