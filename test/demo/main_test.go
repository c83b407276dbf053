package main

import (
	"strings"
	"testing"
)

func TestStoryComesTrue(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out, false); err != nil {
		t.Fatalf("%s\n%v", &out, err)
	}
	for _, want := range []string{selectorLabel + "=", `pod "second" on ` + nodeName, "as it was before"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the story lacks %q:\n%s", want, &out)
		}
	}
}
