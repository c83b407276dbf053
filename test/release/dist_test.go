package release

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-k8s/holdfast/test/internal/programs"
)

const distScript = checkout + "/tools/dist.sh"

func TestDist(t *testing.T) {
	const (
		version   = "v1.2.3-rc.1"
		binary    = "holdfast-" + version + "-linux-" + runtime.GOARCH
		manifests = "holdfast-" + version + "-manifests"
		chart     = "holdfast-1.2.3-rc.1.tgz"
	)
	helm := findHelm(t)
	dir := dist(t, helm, version, runtime.GOARCH)

	var want []string
	for _, file := range []string{"alerts.yaml", "dashboard.json", chart, binary + ".tar.gz", manifests + ".tar.gz", "nfd-chart-rights.yaml"} {
		want = append(want, file+": OK")
	}
	if diff := cmp.Diff(want, strings.Split(run(t, dir, []string{"LC_ALL=C"}, "sha256sum", "-c", "SHA256SUMS"), "\n")); diff != "" {
		t.Errorf("sha256sum, -want +got:\n%s", diff)
	}

	listed := strings.Fields(run(t, dir, nil, "tar", "-xvzf", binary+".tar.gz"))
	if diff := cmp.Diff([]string{binary + "/", binary + "/README.md", binary + "/holdfast",
		binary + "/kubectl-holdfast", binary + "/kubectl_complete-holdfast"}, listed); diff != "" {
		t.Errorf("the archive, -want +got:\n%s", diff)
	}
	assertVersion(t, filepath.Join(dir, binary, "holdfast"), version)
	assertStatic(t, filepath.Join(dir, binary, "holdfast"))

	assertChart(t, helm, filepath.Join(dir, chart), "1.2.3-rc.1", version)
	assertImageTag(t, dir, version)

	again := dist(t, helm, version, runtime.GOARCH)
	if diff := cmp.Diff(run(t, dir, nil, "cat", "SHA256SUMS"), run(t, again, nil, "cat", "SHA256SUMS")); diff != "" {
		t.Errorf("a second run gives other bytes:\n%s", diff)
	}
}

func TestDistTakesWhateverGitDescribes(t *testing.T) {
	helm := findHelm(t)
	for version, chartVersion := range map[string]string{
		"0123456":                 "0.0.0-git-0123456",
		"v1.2.3-4-g0123456-dirty": "1.2.3-4-g0123456-dirty",
		"v2026.01.2_b":            "0.0.0-git-v2026-01-2-b",
	} {
		t.Run(version, func(t *testing.T) {
			dir := dist(t, helm, version, " ")
			assertChart(t, helm, filepath.Join(dir, "holdfast-"+chartVersion+".tgz"), chartVersion, version)
			assertImageTag(t, dir, version)
		})
	}
}

func TestDistRefusesAVersionThatIsNoImageTag(t *testing.T) {
	for _, version := range []string{"", "v1.2.3+build", "release/1"} {
		output, err := exec.CommandContext(t.Context(), distScript, "false", version, t.TempDir()).CombinedOutput()
		if err == nil || !strings.Contains(string(output), "cannot be an image tag") {
			t.Errorf("VERSION %q gives %v: %s", version, err, output)
		}
	}
}

func findHelm(t *testing.T) string {
	t.Helper()
	store, err := programs.Default()
	must(t, err)
	helm, err := store.Helm(t.Context())
	must(t, err)
	return helm
}

// dist returns the folder of a new release. Blank arches give one without binaries.
func dist(t *testing.T, helm, version, arches string) string {
	t.Helper()
	trackedFiles(t)
	dir := filepath.Join(t.TempDir(), "new folder")
	run(t, ".", []string{"ARCHES=" + arches}, distScript, helm, version, dir)
	return dir
}

func assertStatic(t *testing.T, path string) {
	t.Helper()
	binary, err := elf.Open(path)
	must(t, err)
	defer binary.Close()
	if slices.ContainsFunc(binary.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP }) {
		t.Error("the binary needs a dynamic linker")
	}
}

func assertChart(t *testing.T, helm, path, version, appVersion string) {
	t.Helper()
	var chart struct{ Version, AppVersion string }
	must(t, yaml.Unmarshal([]byte(run(t, ".", nil, helm, "show", "chart", path)), &chart))
	if chart.Version != version || chart.AppVersion != appVersion {
		t.Errorf("the chart has %+v, want %s and %s", chart, version, appVersion)
	}
	if !strings.Contains(run(t, ".", nil, helm, "template", path), "holdfast:"+appVersion) {
		t.Errorf("the chart runs no image with the tag %s", appVersion)
	}
}

func assertImageTag(t *testing.T, dir, version string) {
	t.Helper()
	name := "holdfast-" + version + "-manifests"
	run(t, dir, nil, "tar", "-xzf", name+".tar.gz")
	text, err := os.ReadFile(filepath.Join(dir, name, "kustomization.yaml"))
	must(t, err)
	var kustomization struct{ Images []map[string]any }
	must(t, yaml.Unmarshal(text, &kustomization))
	if diff := cmp.Diff([]map[string]any{{"name": "holdfast", "newTag": version}}, kustomization.Images); diff != "" {
		t.Errorf("the kustomization's images, -want +got:\n%s", diff)
	}
}
