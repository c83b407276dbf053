package template

import (
	"errors"
	"testing"
)

func TestARunawayIsRunOnceForTheSameData(t *testing.T) {
	parsed, err := Parse(`{{range .a.b}}{{repeat (atoi .n) "x"}}=1{{end}}`)
	if err != nil {
		t.Fatal(err)
	}
	run := func(count string) error {
		_, err := parsed.Run(Data{"a": {"b": {{"n": count}}}})
		return err
	}
	first := run("1000000000")
	if again := run("1000000000"); first == nil || !errors.Is(again, first) {
		t.Errorf("got %v, and then another error: %v", first, again)
	}
	if err := run("1"); err != nil {
		t.Errorf("other data failed too: %v", err)
	}
}
