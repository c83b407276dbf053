package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/holdfast-k8s/holdfast/test/internal/child"
)

const (
	// ImageVersion is the version and tag of [Env.Image].
	ImageVersion = "v0.0.0-test"
	// PauseImage is always loaded. It is not root, does nothing, and exits at once on SIGTERM.
	PauseImage = "holdfast.invalid/pause:1"

	holdfastImage = "holdfast.invalid/holdfast:" + ImageVersion
	builderImage  = "holdfast.invalid/builder:1"
)

const pauseDockerfile = `FROM scratch
COPY pause /pause
USER 65534:65534
ENTRYPOINT ["/pause"]
`

// The builder is only settings. Its files are the host's, mounted for each step, which spares a copy of Go.
const builderDockerfile = `FROM scratch
COPY Dockerfile /tmp/
COPY ca-certificates.crt /etc/ssl/certs/
ENV PATH=%q GOMODCACHE=/host/modules GOCACHE=/host/cache GOPROXY=off GOTOOLCHAIN=local
`

// Image returns the "repository:tag" of the checkout's Dockerfile, built and loaded on the first call.
func (e *Env) Image() string {
	e.t.Helper()
	return e.LoadImage(e.ImageArchive())
}

// ImageArchive returns the path of [Env.Image] as an OCI archive, compressed as for a registry.
func (e *Env) ImageArchive() string {
	e.t.Helper()
	images, archive := e.images(), e.nodePath("holdfast.tar")
	images.buildOnce.Do(func() { images.buildErr = e.buildHoldfastImage(e.Ctx, archive) })
	e.Must(images.buildErr)
	return archive
}

func (c *Cluster) buildHoldfastImage(ctx context.Context, archive string) error {
	settings, err := child.Output(ctx, exec.Command("go", "-C", c.root, "env", "GOROOT", "GOMODCACHE", "GOCACHE"))
	if err != nil {
		return err
	}
	dirs := strings.Split(settings, "\n")
	goRoot, modules, cache := dirs[0], dirs[1], dirs[2]
	authorities, err := os.ReadFile("/etc/ssl/certs/ca-certificates.crt")
	if err != nil {
		authorities = c.credentials.cert // Not every host has them there.
	}
	if err := writeFiles(map[string]string{c.nodePath("builder/ca-certificates.crt"): string(authorities)}); err != nil {
		return err
	}
	if err := c.buildFromText(ctx, builderImage, c.nodePath("builder"), fmt.Sprintf(builderDockerfile, goRoot+"/bin:/usr/bin:/bin")); err != nil {
		return err
	}
	args := []string{
		"--build-arg=BUILDER_IMAGE=" + builderImage, "--build-arg=VERSION=" + ImageVersion,
		"--volume=" + modules + ":/host/modules:ro", "--volume=" + cache + ":/host/cache",
	}
	for _, dir := range []string{"/usr", "/bin", "/lib", "/lib64", goRoot} {
		if _, err := os.Stat(dir); err == nil {
			args = append(args, "--volume="+dir+":"+dir+":ro")
		}
	}
	if err := c.buildImage(ctx, holdfastImage, c.root, args...); err != nil {
		return err
	}
	return c.saveImage(ctx, holdfastImage, archive)
}

func (c *Cluster) loadPauseImage(ctx context.Context) error {
	dir, archive := c.nodePath("pause"), c.nodePath("pause.tar")
	build := exec.Command("go", "-C", c.root, "build", "-trimpath", "-ldflags=-s -w", "-o", filepath.Join(dir, "pause"), "./test/internal/pause")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	if err := child.Run(ctx, build); err != nil {
		return err
	}
	if err := c.buildFromText(ctx, PauseImage, dir, pauseDockerfile); err != nil {
		return err
	}
	if err := c.saveImage(ctx, PauseImage, archive); err != nil {
		return err
	}
	_, err := importImage(ctx, archive)
	return err
}

func (c *Cluster) buildFromText(ctx context.Context, name, dir, dockerfile string) error {
	if err := writeFiles(map[string]string{filepath.Join(dir, "Dockerfile"): dockerfile}); err != nil {
		return err
	}
	return c.buildImage(ctx, name, dir)
}

func (c *Cluster) buildImage(ctx context.Context, name, dir string, args ...string) error {
	args = append([]string{"bud", "--isolation=chroot", "--pull-never", "--tag=" + name}, args...)
	return c.buildah(ctx, append(args, dir)...)
}

func (c *Cluster) saveImage(ctx context.Context, name, archive string) error {
	return c.buildah(ctx, "push", name, "oci-archive:"+archive+":"+name)
}

func (c *Cluster) buildah(ctx context.Context, args ...string) error {
	storage := []string{"--root=" + c.nodePath("buildah"), "--runroot=" + c.nodePath("buildah-run"), "--storage-driver=overlay"}
	return child.Run(ctx, exec.Command("buildah", append(storage, args...)...))
}
