package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/api"
)

type core struct {
	Interval Duration      `json:"sleepInterval"`
	Classes  []string      `json:"classes"`
	Publish  bool          `json:"publish"`
	Workers  int           `json:"workers"`
	Owners   api.Ownership `json:"ownerRefs"`
}

func (core) RetiredKeys() map[string]string { return map[string]string{"matchOn": "use matchFeatures"} }

type settings struct {
	Core     core                  `json:"core"`
	Spare    *core                 `json:"spare"`
	Klog     map[string]string     `json:"klog,omitempty"`
	Filter   Regexp                `json:"filter"`
	Selector *metav1.LabelSelector `json:"selector"`
	Any      any                   `json:"any"`
}

func defaults() settings {
	return settings{
		Core: core{Interval: Duration{time.Minute}, Classes: []string{"aa", "bb"}, Workers: 10},
		Klog: map[string]string{"v": "1"},
	}
}

func load(t *testing.T, file, options string) (settings, []string, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("a.conf", []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	got := defaults()
	warnings, err := Load(&got, Sources{File: "a.conf", Named: true, Options: options})
	return got, warnings, err
}

func TestLoad(t *testing.T) {
	publish := func(s *settings) { s.Core.Publish = true }
	for name, test := range map[string]struct {
		file, options string
		want          func(*settings)
	}{
		"empty":         {"", "", func(*settings) {}},
		"null":          {"# nothing\n---\nnull\n", "~", func(*settings) {}},
		"empty section": {"core:\n  # publish: true\n", "", func(*settings) {}},
		"any case":      {"CORE: {Publish: yes}", "", publish},
		"JSON":          {"{\n\t\"core\": {\"publish\":true}\n}", "", publish},
		"as typed":      {"\ufeffcore:\r\n\tpublish: true\r\n\tworkers:\t10", "", publish},
		"classes": {"core: {classes: [03, 0300, 0e, 1e3, 0x1F, 1.10, true]}", "", func(s *settings) {
			s.Core.Classes = []string{"03", "0300", "0e", "1e3", "0x1F", "1.10", "true"}
		}},
		"null list": {"core: {classes: }", "", func(s *settings) { s.Core.Classes = nil }},
		"options win": {"core: {workers: 2, publish: true, classes: [x, y]}", "core: {workers: 1e+3, classes: [z]}", func(s *settings) {
			s.Core.Workers, s.Core.Publish, s.Core.Classes = 1000, true, []string{"z"}
		}},
		"maps merge":  {"klog: {logFile: x}", "klog: {V: 3}", func(s *settings) { s.Klog["logFile"], s.Klog["V"] = "x", "3" }},
		"duration":    {"core: {sleepInterval: 90s}", "", func(s *settings) { s.Core.Interval.Duration = 90 * time.Second }},
		"nanoseconds": {"core: {sleepInterval: 2000000000}", "", func(s *settings) { s.Core.Interval.Duration = 2 * time.Second }},
		"from Helm":   {"core: {sleepInterval: 3e+10}", "", func(s *settings) { s.Core.Interval.Duration = 30 * time.Second }},
		"owners":      {"core: {ownerRefs: [pod, ds]}", "", func(s *settings) { s.Core.Owners = api.Ownership{Pod: true, DaemonSet: true} }},
		"regexp":      {"filter: 0300", "", func(s *settings) { _ = s.Filter.Set("0300") }},
		"no regexp":   {"filter: a", `filter: ""`, func(*settings) {}},
		"any":         {"any: [03, 3, true, ~]", "", func(s *settings) { s.Any = []any{"03", 3.0, true, nil} }},
		"anchors": {"core: &c {workers: 2, publish: true}\nspare: {workers: 3, <<: *c}", "", func(s *settings) {
			s.Core.Workers, s.Core.Publish, s.Spare = 2, true, &core{Workers: 3, Publish: true}
		}},
		"selector": {"selector: {matchExpressions: [{key: a, operator: In, values: [1]}]}", "", func(s *settings) {
			s.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: "a", Operator: "In", Values: []string{"1"}},
			}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			got, warnings, err := load(t, test.file, test.options)
			if err != nil || len(warnings) > 0 {
				t.Fatalf("error %v, warnings %q", err, warnings)
			}
			want := defaults()
			test.want(&want)
			if diff := cmp.Diff(want, got, cmp.Transformer("text", Regexp.String)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	for _, test := range []struct{ file, options, want string }{
		{"core:\n  workers: many", "", `a.conf:2: core.workers: expected a whole number that fits int, found "many"`},
		{"core: {workers: 1.5}", "", `core.workers: expected a whole number`},
		{"", "core: {publish: 2}", `-options:1: core.publish: expected true or false, found "2"`},
		{"core:\n  classes:\n  - a\n  - [b]", "", "a.conf:4: core.classes[1]: expected a string, found a list"},
		{"core: {classes: a}", "", `core.classes: expected a list, found "a"`},
		{"core: {sleepInterval: 5 min}", "", `core.sleepInterval: "5 min" is not a duration`},
		{"core: {sleepInterval: 1e30}", "", `core.sleepInterval: 1e30 is not a duration`},
		{"core: {ownerRefs: deployment}", "", `core.ownerRefs: unknown owner "deployment" (valid:`},
		{"filter: (", "", "a.conf:1: filter: error parsing regexp"},
		{"", "core.publish=true", "-options:1: expected a map of keys and values"},
		{"core:\n  a: b\n  c: d: e", "", "a.conf: yaml: line 3"},
		{"any: &a [*a]", "", "a.conf:1: expands past the limit"},
		{strings.Repeat("#", MaxSize+1), "", "a.conf: larger than the limit of 1048576 bytes"},
	} {
		if _, _, err := load(t, test.file, test.options); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}

func TestKeysWithoutEffectAreNamed(t *testing.T) {
	file := "core:\n  sleepIntervall: 1s\n  matchon: []\n  workers: 1\n  Workers: 2\n---\ncore: {}"
	got, warnings, err := load(t, file, "elsewhere: 1")
	want := []string{
		"a.conf:7: only the first YAML document is read",
		`a.conf:2: core.sleepIntervall: unknown key is ignored; did you mean "sleepInterval"?`,
		"a.conf:3: core.matchon: retired key is ignored; use matchFeatures",
		"a.conf:5: core.Workers: also set on line 4; the later value wins",
		"-options:1: elsewhere: unknown key is ignored (valid: any, core, filter, klog, selector, spare)",
	}
	if diff := cmp.Diff(want, warnings); err != nil || diff != "" || got.Core.Workers != 2 {
		t.Errorf("error %v, workers %d\n%s", err, got.Core.Workers, diff)
	}
}

func TestOnlyAnUnnamedFileMayBeMissing(t *testing.T) {
	dir, into := t.TempDir(), defaults()
	missing := filepath.Join(dir, "missing.conf")
	if _, err := Load(&into, Sources{File: missing}); err != nil {
		t.Error(err)
	}
	for _, from := range []Sources{{File: missing, Named: true}, {File: dir}} {
		if _, err := Load(&into, from); err == nil || !strings.Contains(err.Error(), from.File) {
			t.Errorf("%+v: got %v", from, err)
		}
	}
}

func TestNearest(t *testing.T) {
	valid := []string{"cpu", "kernel", "labelSources"}
	for word, want := range map[string]string{"kernal": "kernel", "label_sources": "labelSources", "cup": "cpu", "usb": "", "": ""} {
		if got := Nearest(word, valid); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("core: &c {classes: [03], sleepInterval: 1s, ownerRefs: pod}\nspare: {<<: [*c]}\nany: {a: 1}")
	f.Fuzz(func(t *testing.T, text string) {
		into := defaults()
		if _, err := Load(&into, Sources{Options: text}); err != nil && !strings.HasPrefix(err.Error(), "-options:") {
			t.Errorf("error does not name its source: %v", err)
		}
	})
}
