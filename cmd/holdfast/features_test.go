package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
	"sigs.k8s.io/yaml"
)

const hostileText = "a\x1b[2J\u009b\x7f\tb"

// showHost runs a command on a host that has an os-release file and no sysfs.
func showHost(t *testing.T, cmd *cobra.Command, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	etc := filepath.Join(t.TempDir(), "etc")
	release := "ID=acme\nVERSION_ID=\"" + hostileText + "\"\n"
	if err := errors.Join(os.Mkdir(etc, 0o755), os.WriteFile(filepath.Join(etc, "os-release"), []byte(release), 0o644)); err != nil {
		t.Fatal(err)
	}
	var out, errOut strings.Builder
	cmd.SetOut(&out)
	cmd.SetErr(&errOut)
	cmd.SetArgs(append([]string{"--host-root", filepath.Dir(etc), "--options", "core: {featureSources: [system]}"}, args...))
	err = cmd.ExecuteContext(t.Context())
	if strings.ContainsAny(out.String()+errOut.String(), "\x1b\u009b\x7f") {
		t.Errorf("control characters reach the terminal: %q %q", &out, &errOut)
	}
	return out.String(), errOut.String(), err
}

func TestHostTablesShowProblems(t *testing.T) {
	for cmd, row := range map[*cobra.Command]string{
		newFeaturesCommand(): "system.osrelease ID=acme",
		newLabelsCommand():   "feature.node.kubernetes.io/system-os_release.ID acme system.osrelease",
	} {
		stdout, stderr, err := showHost(t, cmd)
		for _, want := range []string{
			row, "unknown system.dmiid host mount is missing",
			"dropped feature.node.kubernetes.io/system-os_release.VERSION_ID system.osrelease: invalid value",
		} {
			if !strings.Contains(strings.Join(strings.Fields(stdout), " "), want) || stderr != "" || err != nil {
				t.Errorf("%s lacks %q: %v\n%s%s", cmd.Use, want, err, stdout, stderr)
			}
		}
	}
}

func TestHostExportsAreDataOnly(t *testing.T) {
	stdout, stderr, err := showHost(t, newLabelsCommand(), "-o", "json")
	if want := "{\n    \"feature.node.kubernetes.io/system-os_release.ID\": \"acme\"\n}\n"; stdout != want || err != nil ||
		!strings.Contains(stderr, "system.dmiid") {
		t.Errorf("%v\n%s%s", err, stdout, stderr)
	}
	for _, format := range []string{"json", "yaml"} {
		stdout, _, err := showHost(t, newFeaturesCommand(), "-o", format)
		var got nfd.Features
		if err := errors.Join(err, yaml.UnmarshalStrict([]byte(stdout), &got)); err != nil ||
			got.Attributes["system.osrelease"].Elements["VERSION_ID"] != hostileText || got.Flags == nil {
			t.Errorf("%s: %v\n%s", format, err, stdout)
		}
	}
}

func TestHostCommandsNameBadInput(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for want, args := range map[string][]string{
		"valid: table, json, yaml":           {"-o", "xml"},
		"config file: open " + missing:       {"--config", missing},
		"host root: stat " + missing:         {"--host-root", missing},
		`did you mean "core"?`:               {"--options", "cor: {}"},
		`unknown source "kernal" is ignored`: {"--options", "core: {labelSources: [kernal]}"},
	} {
		if _, stderr, _ := showHost(t, newLabelsCommand(), args...); !strings.Contains(stderr, want) {
			t.Errorf("%v: got %q, want %q", args, stderr, want)
		}
	}
}
