package template

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/google/go-cmp/cmp"
)

func node(devices, options int) Data {
	data := Data{"pci": {"device": nil}, "kernel": {"config": nil}}
	for i := range devices {
		data["pci"]["device"] = append(data["pci"]["device"], map[string]string{
			"class": "0300", "vendor": "8086", "device": fmt.Sprintf("%04x", i),
		})
	}
	for i := range options {
		data["kernel"]["config"] = append(data["kernel"]["config"], map[string]string{
			"Name": fmt.Sprintf("SOME_KERNEL_OPTION_%d", i), "Value": "y",
		})
	}
	return data
}

func run(text string, data Data) (map[string]string, error) {
	t, err := Parse(text)
	if err != nil {
		return nil, err
	}
	return t.Run(data)
}

func TestOutput(t *testing.T) {
	for text, want := range map[string]map[string]string{
		"":                              {},
		`{{define "unused"}}a=b{{end}}`: {},
		" a = b=c \r\n\n\t\nd=\n=e":     {"a ": " b=c", "d": "", "": "e"}, //nolint:gocritic // the space is part of the key
		"a=1\na=2":                      {"a": "2"},
		`a={{keys (dict "c" 1 "a" 2 "b" 3) (dict "0" 0)}}{{values (dict "c" 1 "a" 2 "b" 3)}}`: {"a": "[a b c 0][2 3 1]"},
	} {
		got, err := run(text, nil)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: error %v, diff %s", text, err, diff)
		}
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"a=b\nbare":                               `output line "bare" has no "="`,
		"\n{{.usb.device}}":                       `line 2:6: at <.usb.device>: map has no entry for key "usb"`,
		"{{range .pci.device}}{{.nope}}{{end}}":   `no entry for key "nope"`,
		"{{if}}":                                  "line 1: missing value for if",
		"{{_step -100}}":                          `function "_step" not defined`,
		`{{range "a"}}{{end}}`:                    "at <range>: range can't iterate over a",
		`{{eq .pci 1}}`:                           "error calling eq",
		`{{fail (repeat 100000 "x")}}`:            "error calling fail: xxx",
		`{{mustRegexMatch "(" ""}}`:               "missing closing )",
		`{{printf "%p" .pci}}`:                    "memory address",
		`{{printf "%d" (list (semver "1.2.3"))}}`: "memory address",
		`{{printf "%[x]9999999d" 1}}`:             "malformed directive",
		strings.Repeat(" ", MaxTextBytes+1):       "size limit of 65536 bytes",
	} {
		_, err := run(text, node(1, 1))
		if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 500 || strings.Contains(err.Error(), hookValue) {
			t.Errorf("%.50q: got %v, want %q", text, err, want)
		}
	}
}

func TestEverySprigFunctionIsAllowedOrRefused(t *testing.T) {
	allowed, refused := allowedFunctions(), refusedFunctions()
	for name := range sprig.GenericFuncMap() {
		if _, ok := allowed[name]; ok == (refused[name] != "") {
			t.Errorf("%s must be either allowed or refused", name)
		}
	}
	for name, reason := range refused {
		_, err := Parse(`{{define "x"}}{{if false}}{{print (` + name + `).x}}{{end}}{{end}}`)
		if want := fmt.Sprintf("function %q is refused: %s", name, reason); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func plainRun(text string, data Data) (map[string]string, error) {
	t, err := template.New("").Option("missingkey=error").Funcs(sprig.TxtFuncMap()).Parse(text)
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	if err := t.Execute(&out, data); err != nil {
		return nil, err
	}
	return splitOutput([]byte(out.String()))
}

func ordinary() []string {
	return []string{
		"{{range .pci.device}}{{.class}}-{{.device}}.present=true\n{{end}}",
		"{{range .kernel.config}}{{if eq .Value \"y\" \"m\"}}{{.Name | lower | replace \"_\" \"-\" | trunc 63}}={{.Value | default \"n\" | quote}}\n{{end}}{{end}}",
		"{{range .kernel.config}}{{if regexMatch `^SOME_.*\\d$` .Name}}{{regexReplaceAll `[^A-Z0-9]+` .Name `-`}}=1\n{{end}}{{end}}",
		`{{$l := list}}{{range .kernel.config}}{{$l = append $l .Name}}{{end}}a={{$l | uniq | sortAlpha | join "," | sha256sum}}`,
		`{{$l := list}}{{range .pci.device}}{{if not (has .device $l)}}{{$l = append $l .device}}{{end}}{{end}}a={{len $l}}`,
		`{{$d := dict}}{{range .kernel.config}}{{$_ := set $d .Name (add1 (get $d .Name))}}{{end}}{{range $k, $v := $d}}{{printf "%s=%03d\n" $k $v}}{{end}}`,
		`{{$s := ""}}{{range .pci.device}}{{$s = printf "%s,%s" $s .device}}{{end}}a={{$s}}`,
		`{{define "d"}}{{index .all.pci.device .i "device"}}={{len .all.kernel.config}}{{end}}{{range $i, $_ := .pci.device}}{{template "d" dict "all" $ "i" $i}}{{println}}{{end}}`,
		`a={{toJson . | len}}`,
		`{{$a := append (append (list 1 2) 3) 4}}{{$b := append $a 5}}{{$c := append $a 6}}a={{$a}}{{$b}}{{$c}}{{append (slice $b 0 2) 7}}{{$b}}`,
		`{{$in := dict "x" 1}}{{$d := dict "in" $in}}a={{merge $d (dict "in" (dict "x" 2 "y" 3) "n" nil)}}{{$in}}{{mergeOverwrite $d (dict "in" (dict "x" 4))}}`,
		`{{$v := semver "1.2.3-rc"}}a={{$v}} {{$v.Minor}} {{semver "2.0.0" | $v.Compare}} {{($v.SetMetadata "m").Metadata}} {{semverCompare ">1.0" "1.2.0"}}`,
		`a={{first list}} {{eq (first list) nil}} {{1 | eq 1}} {{"pci" | index . | len}} {{or 1 (fail "x")}} {{range first list}}{{else}}none{{end}}`,
		`a={{range $i := 9}}{{if lt $i 2}}{{continue}}{{else if gt $i 4}}{{break}}{{end}}{{$i}}{{end}}{{with 0}}x{{else with 2}}{{.}}{{end}}`,
		`a={{seq 10 -3 1}} {{untilStep 0 9 4}} {{printf "%*d%% %[1]d %.2f" 3 4 1.5}} {{wrapWith 2 "-" "abcde"}} {{regexSplit "a*" "baac" -1}} {{regexFindAll "." "abc" 2}}`,
	}
}

func TestConcurrentRunsLeaveDataAlone(t *testing.T) {
	tmpl, err := Parse(`{{$d := dict "e" (index .pci.device 0) "all" .pci}}
		{{$_ := mergeOverwrite $d (dict "e" (index .kernel.config 0) "all" .kernel)}}
		{{$_ := merge (dict) (dict "e" (index .pci.device 1)) (dict "e" (index .kernel.config 0))}}
		a={{len $d.e}}{{len $d.all}}{{$_ := repeat 3000000 "x"}}`)
	if err != nil {
		t.Fatal(err)
	}
	data := node(2, 1)
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() {
			for range 30 { // together, more than one run may spend
				if got, err := tmpl.Run(data); err != nil || got["a"] != "52" {
					t.Errorf("got %v, %v", got, err)
				}
			}
		})
	}
	wg.Wait()
	if diff := cmp.Diff(node(2, 1), data); diff != "" {
		t.Error(diff)
	}
}

func TestRuleCasesParse(t *testing.T) {
	objects, err := os.ReadFile("../../../../shared/rule-cases/objects.json")
	if os.IsNotExist(err) {
		t.Skip("../shared/rule-cases is absent")
	}
	vendor, vendorErr := os.ReadFile("../../../../shared/rule-cases/vendor-rules.json")
	found := regexp.MustCompile(`sTemplate":\s*("(?:[^"\\]|\\.)*")`).FindAllSubmatch(append(objects, vendor...), -1)
	if err != nil || vendorErr != nil || len(found) == 0 {
		t.Fatalf("found %d templates: %v, %v", len(found), err, vendorErr)
	}
	for _, match := range found {
		var text string
		if err := json.Unmarshal(match[1], &text); err != nil {
			t.Fatal(err)
		}
		if _, err := Parse(text); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func BenchmarkRun(b *testing.B) {
	for _, c := range []struct {
		name, text string
		data       Data
	}{
		{"8 devices", ordinary()[0], node(8, 0)},
		{"10000 options", ordinary()[1], node(0, 10000)},
	} {
		b.Run(c.name, func(b *testing.B) {
			t, err := Parse(c.text)
			b.ReportAllocs()
			for err == nil && b.Loop() {
				_, err = t.Run(c.data)
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}
