//go:build !race

// These run on one goroutine, and take minutes under the race detector.

package template

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

func TestRunawaysFailNamingTheLimit(t *testing.T) {
	for _, c := range runaways() {
		t.Run(c.name, func(t *testing.T) {
			if strconv.IntSize < 64 && c.name == "untilStep wraps" {
				t.Skip("needs 64-bit integers")
			}
			_, err := run(c.text, nil)
			if want := "over the " + c.limit + " limit of "; err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}

func TestOrdinaryTemplatesOnALargeNodeMatchSprig(t *testing.T) {
	data := node(2000, 10000)
	for _, text := range ordinary() {
		want, err := plainRun(text, data)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := run(text, data); err != nil || !maps.Equal(want, got) {
			t.Errorf("%s: error %v, got %.200s", text, err, fmt.Sprint(got))
		}
	}
}

func TestEveryFunctionMatchesSprig(t *testing.T) {
	operands := []string{`"a b"`, `2`, `(list "b" 1 "b")`, `(dict "a b" 1)`, `nil`}
	calls := []string{""}
	for i := 0; i < 1+5+25; i++ { // up to three arguments
		for _, operand := range operands {
			calls = append(calls, calls[i]+" "+operand)
		}
	}
	plain := sprig.TxtFuncMap()
	for name := range allowedFunctions() {
		// One template holds all the calls, since Parse takes longer than Run.
		text := ""
		for i, args := range calls {
			text += fmt.Sprintf(`{{if index . "%d"}}a={{%s%s | toJson}}{{end}}`, i, name, args)
		}
		ours, err := Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		theirs := template.Must(template.New("").Funcs(plain).Parse(text))
		for i, args := range calls {
			data := Data{fmt.Sprint(i): {"": nil}}
			var want strings.Builder
			wantErr := theirs.Execute(&want, data)
			got, err := ours.Run(data)
			if (err == nil) != (wantErr == nil) || err == nil && "a="+got["a"] != want.String() {
				t.Errorf("%s%s: got %v, %v; want %s, %v", name, args, got, err, &want, wantErr)
			}
		}
	}
}
