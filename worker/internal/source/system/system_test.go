package system

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/holdfast-k8s/holdfast/internal/hosttest"
	"github.com/holdfast-k8s/holdfast/worker/internal/detecttest"
)

func TestParseOSRelease(t *testing.T) {
	for text, want := range map[string]map[string]string{
		"VERSION_ID=v1.8.3":             {"VERSION_ID": "v1.8.3", "VERSION_ID.major": "1", "VERSION_ID.minor": "8"},
		`VERSION_ID="24.04"`:            {"VERSION_ID": "24.04", "VERSION_ID.major": "24", "VERSION_ID.minor": "04"},
		"VERSION_ID=3.21_alpha":         {"VERSION_ID": "3.21_alpha", "VERSION_ID.major": "3", "VERSION_ID.minor": "21"},
		"VERSION_ID=12.x":               {"VERSION_ID": "12.x", "VERSION_ID.major": "12"},
		"VERSION_ID=rolling":            {"VERSION_ID": "rolling"},
		"\ufeffA=1\r\n\tB = 'x y' \r\n": {"A": "1", "B": "x y"},
		`A="say \"hi\" \\ \$x \n"`:      {"A": `say "hi" \ $x \n`},
		`A='a\"b'`:                      {"A": `a\"b`},
		"A=a\\ b # note\nB=x#y\n#C=1":   {"A": "a b", "B": "x#y"},
		"A=\nB=\"\"\nC=1\nC=2":          {"B": "", "C": "2"},
	} {
		if diff := cmp.Diff(want, parseOSRelease(text)); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

func TestFeatures(t *testing.T) {
	const dmi = "sys/devices/virtual/dmi/id/"
	type files = hosttest.Files
	for name, test := range map[string]struct {
		files   files
		feature string
		want    map[string]string
		unknown bool
	}{
		"name":          {nil, "name", map[string]string{"nodename": "node"}, false},
		"etc wins":      {files{"etc/os-release": "ID=a", "usr/lib/os-release": "ID=b"}, "osrelease", map[string]string{"ID": "a"}, false},
		"fallback":      {files{"usr/lib/os-release": "ID=b"}, "osrelease", map[string]string{"ID": "b"}, false},
		"no os-release": {nil, "osrelease", nil, false},
		"unreadable":    {files{"etc/os-release": hosttest.Broken, "usr/lib/os-release": "ID=b"}, "osrelease", nil, true},
		"truncated":     {files{"etc/os-release": ""}, "osrelease", nil, true},
		"DMI":           {files{dmi + "sys_vendor": "Acme\n", dmi + "product_sku": " \n"}, "dmiid", map[string]string{"sys_vendor": "Acme", "product_sku": ""}, false},
		"no DMI":        {nil, "dmiid", nil, false},
		"broken DMI":    {files{dmi + "sys_vendor": "Acme", dmi + "bios_date": hosttest.Broken}, "dmiid", nil, true},
		"cgroup v1":     {files{"sys/fs/cgroup/memory/": "", "sys/fs/cgroup/unified/cgroup.controllers": ""}, "cgroup", map[string]string{"version": "1"}, false},
		"cgroup v2":     {files{"sys/fs/cgroup/cgroup.controllers": ""}, "cgroup", map[string]string{"version": "2"}, false},
	} {
		got, key := detecttest.Detector(t, hosttest.New(t, test.files), New("node")).Pass(t.Context()), "system."+test.feature
		if diff := cmp.Diff(test.want, got.Spec.Features.Attributes[key].Elements); diff != "" || (got.Provenance.Unknown[key] != "") != test.unknown {
			t.Errorf("%s: unknown %v\n%s", name, got.Provenance.Unknown, diff)
		}
	}
}

func FuzzUnquote(f *testing.F) {
	f.Add(`a "b" \ $c #d`)
	f.Fuzz(func(t *testing.T, value string) {
		unquote(value)
		quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, "`", "\\`").Replace(value) + `"`
		if got := unquote(quoted); got != value {
			t.Errorf("%s reads as %q", quoted, got)
		}
	})
}

func FuzzOSRelease(f *testing.F) {
	f.Add("\ufeffID='a b'\r\nVERSION_ID=\"v1.8.3\" # note")
	f.Fuzz(func(t *testing.T, text string) {
		got := parseOSRelease(text + "\nLAST=1")
		if got["LAST"] != "1" || strings.Trim(got["VERSION_ID.major"]+got["VERSION_ID.minor"], "0123456789") != "" {
			t.Errorf("got %q", got)
		}
	})
}
