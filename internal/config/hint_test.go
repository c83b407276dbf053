package config

import (
	"strings"
	"testing"
)

func TestSyntaxErrorsNameWhatWasPasted(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\na: 1\n```":           "line 1 is a Markdown fence",
		"a:\n  b:\u00a01\n  c: 2":      "line 2 has a no-break space",
		"a:\n  *: [b]":                 "line 2 needs quotes",
		"a:\n\tb: 1\n  c: [1]\n  d: 2": "line 2 is indented with a tab",
	} {
		if _, err := Parse(new(any), "f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
