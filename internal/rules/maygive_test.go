package rules

import (
	"slices"
	"testing"
)

func TestNamePrefixes(t *testing.T) {
	for source, want := range map[string][]string{
		"":                                  nil,
		"gpu.count={{ len .pci.device }}\n": {"gpu.count"},
		"{{range .pci.device}}pci-{{.vendor}}.present=true\n{{end}}total={{len .pci.device}}": {"pci-", "total"},
		"{{ $n := len .a.b }}\n{{- if $n }}\n  a=1\n{{ else }}b=1{{ end }}":                   {"a", "b"},
		"{{range .a.b}}{{.Name}}=true\n{{end}}":                                               {""},
		`a={{ "1\nb=2" }}`:                                                                    {""},
		"ok={{range .a.b}}{{.Value}}{{end}}":                                                  {"ok"},
		"a={{range .a.b}}{{.Name}}=1\n{{end}}":                                                {""},
		"broken-{{ .x":                                                                        {"broken-"},
	} {
		if got := namePrefixes(source); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", source, got, want)
		}
	}
}
