package local

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

type values = map[string]string

var now = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func TestFilesAsPeopleTypeThem(t *testing.T) {
	const clean = "a\n# +no-label\nb=1=2\n# +expiry-time=2030-01-01T00:00:00Z\nc=\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := Values{
		Features: values{"a": "true", "b": "1=2", "c": ""}, Labels: values{"a": "true", "c": ""}, Until: now.AddDate(4, 0, 0),
	}
	for name, text := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"BOM": "\ufeff" + clean, "UTF-16": utf16, "no final newline": strings.TrimSpace(clean),
		"spaces and tabs": "\ta \n\n#\t+no-label\t\n b\t= 1=2\n#  +expiry-time = 2030-01-01T00:00:00Z\nc = \n",
	} {
		file, err := Parse([]byte(text))
		if diff := cmp.Diff(want, file.At(now)); err != nil || diff != "" || file.Warnings != nil {
			t.Errorf("%s: %v %v %s", name, err, file.Warnings, diff)
		}
	}
}

func TestDirectives(t *testing.T) {
	const past, future = "# +expiry-time=2026-01-01T00:00:00Z\n", "# +expiry-time=2027-01-01T00:00:00Z\n"
	for _, c := range []struct {
		text             string
		features, labels values
		warning          string
	}{
		{"a=1\na=2", values{"a": "2"}, values{"a": "2"}, ""},
		{"a=1\n# +no-feature\na=2\nb", values{"b": "true"}, values{"a": "2", "b": "true"}, ""},
		{"a\n" + past + "b\n" + future + "c", values{"a": "true", "c": "true"}, values{"a": "true", "c": "true"}, ""},
		{past + "# +no-label\na\n" + future + "b", values{"b": "true"}, values{"b": "true"}, ""},
		{"#+no-label\n#\na", values{"a": "true"}, values{"a": "true"}, ""},
		{"\n# +nolabel\na", values{"a": "true"}, values{"a": "true"}, `2: unknown directive "nolabel"`},
		{"# +expiry-time=soon\na", values{"a": "true"}, values{"a": "true"}, `1: expiry-time "soon"`},
		{"=x", values{}, values{}, "1: the line has no name"},
	} {
		file, err := Parse([]byte(c.text))
		got, warnings := file.At(now), strings.Join(file.Warnings, "\n")
		if err != nil || !cmp.Equal(got.Features, c.features) || !cmp.Equal(got.Labels, c.labels) ||
			!strings.HasPrefix(warnings, c.warning) || (warnings == "") != (c.warning == "") {
			t.Errorf("%q gives %+v, %q, %v", c.text, got, warnings, err)
		}
	}
}

func TestAFileZeroedByACrashIsAFault(t *testing.T) {
	if _, err := Parse(make([]byte, 16)); err == nil {
		t.Error("it parsed")
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("\ufeffa = b\r\n# +no-label\n# +expiry-time=2030-01-01T00:00:00Z\n\xffc"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, _ := Parse(data)
		for name, value := range file.At(now).Features {
			if name == "" || !utf8.ValidString(name+value) || strings.ContainsAny(name+value, "\r\n\x00") {
				t.Errorf("%q=%q", name, value)
			}
		}
	})
}
