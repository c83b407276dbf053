package programs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestHelmIsPinnedWhateverPathHas(t *testing.T) {
	t.Setenv("HOLDFAST_HELM", "")
	for installer, want := range map[string]string{
		"micromamba": "conda-forge kubernetes-helm=" + helmVersion + "\n",
		"go":         "install helm.sh/helm/v4/cmd/helm@v" + helmVersion + "\n",
	} {
		store, _ := newStore(t, map[string]string{"helm": "", installer: `echo "$@"; exit 1`})
		if _, err := store.Helm(t.Context()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want its output %q", installer, err, want)
		}
	}
}

func TestAnotherHelmCanBeNamed(t *testing.T) {
	store, _ := newStore(t, map[string]string{"helm3": ""})
	t.Setenv("HOLDFAST_HELM", "helm3")
	if path, err := store.Helm(t.Context()); err != nil || filepath.Base(path) != "helm3" {
		t.Errorf("got %q, %v", path, err)
	}
}

func TestKubectlFallsBackToTheRelease(t *testing.T) {
	store, _ := newStore(t, nil)
	path, err := store.Kubectl(t.Context())
	if content, _ := os.ReadFile(path); err != nil || string(content) != "kubectl" {
		t.Errorf("got %q, %v", content, err)
	}
}
