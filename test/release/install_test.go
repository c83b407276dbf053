package release

import (
	"os"
	"path/filepath"
	"testing"
)

const module = "github.com/holdfast-k8s/holdfast"

// Unlike a build in the checkout, this fails on a replace in go.mod, or on a file that no module may hold.
func TestGoInstallFromGit(t *testing.T) {
	const version = "v0.99.1"
	git := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file"}
	repository := copyTrackedFiles(t)
	run(t, repository, git, "git", "init", "--quiet")
	run(t, repository, git, "git", "add", "--all", "--force")
	run(t, repository, git, "git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "--quiet", "--message=Release")
	run(t, repository, git, "git", "tag", version)

	// go install reads the go.mod of modules that a build never fetches. Once they are cached, this needs no network.
	run(t, checkout, nil, "go", "mod", "graph")
	downloads := filepath.Join(run(t, checkout, nil, "go", "env", "GOMODCACHE"), "cache", "download")

	bin := t.TempDir()
	run(t, t.TempDir(), append(git,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
		"GOPRIVATE="+module, "GONOPROXY="+module, "GOPROXY=file://"+downloads, "GOSUMDB=off", "GOTOOLCHAIN=local",
		// A module cache of its own keeps the made-up version out of the user's.
		"GOMODCACHE="+t.TempDir(), "GOFLAGS=-trimpath -modcacherw", "CGO_ENABLED=0", "GOBIN="+bin,
	), "go", "install", module+"/cmd/holdfast@"+version)
	assertVersion(t, filepath.Join(bin, "holdfast"), version)
}

func copyTrackedFiles(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range trackedFiles(t) {
		content, err := os.ReadFile(filepath.Join(checkout, name))
		must(t, err)
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o750))
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return dir
}
