package release

import (
	"os/exec"
	"strings"
	"testing"
)

// run returns the standard output of a command in dir, with env added to the environment.
func run(t *testing.T, dir string, env []string, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertVersion(t *testing.T, binary, version string) {
	t.Helper()
	if got, want := run(t, t.TempDir(), nil, binary, "-version"), "holdfast "+version; got != want {
		t.Errorf("-version prints %q, want %q", got, want)
	}
}
