package programs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// fetchKubernetes puts programs of one conda-forge package into dir/bin.
func (s Store) fetchKubernetes(ctx context.Context, dir, condaPackage string, names ...string) error {
	if conda := findConda(); conda != "" {
		return s.installWithConda(ctx, conda, dir, condaPackage+"="+KubernetesVersion)
	}
	s.Logf("Downloading %s %s into %s (first run only)", strings.Join(names, ", "), KubernetesVersion, dir)
	return downloadRelease(ctx, s.ReleaseURL, filepath.Join(dir, "bin"), names)
}

func downloadRelease(ctx context.Context, baseURL, dir string, names []string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, name := range names {
		url := fmt.Sprintf("%s/v%s/bin/%s/%s/%s", baseURL, KubernetesVersion, runtime.GOOS, runtime.GOARCH, name)
		if err := downloadVerified(ctx, url, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// downloadVerified makes the file executable only once it matches its published checksum.
func downloadVerified(ctx context.Context, url, path string) error {
	var published strings.Builder
	if err := download(ctx, url+".sha256", &published); err != nil {
		return err
	}
	want, _, _ := strings.Cut(strings.TrimSpace(published.String()), " ")

	file, err := os.Create(path)
	if err != nil {
		return err
	}
	hash := sha256.New()
	if err := errors.Join(download(ctx, url, io.MultiWriter(file, hash)), file.Close()); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return errors.Join(fmt.Errorf("%s has SHA-256 %s, but the published checksum is %.64q", url, got, want), os.Remove(path))
	}
	return os.Chmod(path, 0o755)
}

func download(ctx context.Context, url string, to io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("download %s: %s", url, response.Status)
	}
	if _, err := io.Copy(to, response.Body); err != nil {
		return fmt.Errorf("download %s: %w", url, err)
	}
	return nil
}
