package programs

import (
	"context"
	"os/exec"

	"github.com/holdfast-k8s/holdfast/test/internal/child"
)

// findConda returns the path of micromamba or conda, or "" if there is neither.
func findConda() string {
	for _, name := range []string{"micromamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func (s Store) installWithConda(ctx context.Context, conda, dir, spec string) error {
	s.Logf("Installing %s from conda-forge into %s (first run only)", spec, dir)
	return child.Run(ctx, exec.Command(conda, "create", "--yes", "--quiet", "--prefix", dir,
		"--override-channels", "--channel", "conda-forge", spec))
}
