package compat

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"time"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"k8s.io/utils/ptr"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"
	"oras.land/oras-go/v2/registry/remote/retry"

	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/internal/version"
)

// ArtifactType marks the referrers of an image that say what it needs.
const ArtifactType = "application/vnd.nfd.image-compatibility.v1alpha1"

const timeout = time.Minute

// Request says which artifact to fetch.
type Request struct {
	Image registry.Reference
	// Platform, if set, must be one of the image's, and its artifact comes before that of the whole image.
	Platform *oci.Platform
	// Architecture is the machine's. With no Platform, its artifact is used if the whole image has none.
	Architecture string
	PlainHTTP    bool
	// Credential, if empty, is looked for where container tools store theirs.
	Credential auth.Credential
}

// Artifact is a spec, as yet unread.
type Artifact struct {
	Digest string
	Text   []byte
	// Unfit, if not empty, says that the image is not built for the machine.
	Unfit string
}

// Fetch returns the image's newest artifact.
func (r Request) Fetch(ctx context.Context) (Artifact, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// A public image needs none, so trouble with stored credentials matters only if the registry refuses.
	var unreadable error
	if r.Credential == auth.EmptyCredential {
		r.Credential, unreadable = storedCredential(ctx, r.Image)
	}
	client := &auth.Client{Client: retry.DefaultClient, Cache: auth.NewCache(), Credential: auth.StaticCredential(r.Image.Registry, r.Credential)}
	client.SetUserAgent("holdfast/" + version.Get())
	artifact, err := r.fetch(ctx, &remote.Repository{Reference: r.Image, PlainHTTP: r.PlainHTTP, Client: client})
	if err != nil {
		return artifact, fmt.Errorf("%s: %w", r.Image, withAdvice(err, unreadable))
	}
	return artifact, nil
}

func (r Request) fetch(ctx context.Context, repository *remote.Repository) (Artifact, error) {
	subjects, unfit, err := r.subjects(ctx, repository)
	if err != nil {
		return Artifact{}, err
	}
	for _, subject := range subjects {
		found, err := registry.Referrers(ctx, repository, subject, ArtifactType)
		if err != nil {
			return Artifact{}, fmt.Errorf("listing what is attached to it: %w", err)
		}
		if len(found) > 0 {
			artifact, err := readArtifact(ctx, repository, slices.MaxFunc(found, byAge))
			artifact.Unfit = unfit
			return artifact, err
		}
	}
	return Artifact{}, errors.New(cmp.Or(unfit, "it has no compatibility artifact; its author can add one with `oras attach --artifact-type "+ArtifactType+"`"))
}

// subjects returns the manifests whose artifact would do, best first.
func (r Request) subjects(ctx context.Context, repository *remote.Repository) (_ []oci.Descriptor, unfit string, _ error) {
	whole, err := repository.Resolve(ctx, r.Image.Reference)
	if errors.Is(err, errdef.ErrNotFound) {
		return nil, "", errors.New("the registry has no such image")
	} else if err != nil {
		return nil, "", err
	}
	platform := ptr.Deref(r.Platform, oci.Platform{OS: "linux"})
	platform.Architecture = cmp.Or(platform.Architecture, r.Architecture)
	part, err := oras.Resolve(ctx, repository, whole.Digest.String(), oras.ResolveOptions{TargetPlatform: &platform})
	if errors.Is(err, errdef.ErrNotFound) {
		unfit = "it is not built for " + path.Join(platform.OS, platform.Architecture, platform.Variant)
	}
	switch {
	case r.Platform != nil && unfit != "":
		return nil, "", errors.New(unfit)
	case r.Platform != nil:
		return []oci.Descriptor{part, whole}, "", err
	case unfit != "" || errors.Is(err, errdef.ErrUnsupported):
		return []oci.Descriptor{whole}, unfit, nil
	}
	return []oci.Descriptor{whole, part}, "", err
}

// byAge takes an artifact without a time for the oldest. The digest settles a tie, since registries list in any order.
func byAge(a, b oci.Descriptor) int {
	created := func(artifact oci.Descriptor) time.Time {
		when, _ := time.Parse(time.RFC3339, artifact.Annotations[oci.AnnotationCreated])
		return when
	}
	return cmp.Or(created(a).Compare(created(b)), cmp.Compare(a.Digest, b.Digest))
}

func readArtifact(ctx context.Context, repository *remote.Repository, descriptor oci.Descriptor) (Artifact, error) {
	artifact := Artifact{Digest: descriptor.Digest.String()}
	var manifest oci.Manifest
	text, err := readSmall(ctx, repository, descriptor)
	if err == nil {
		err = json.Unmarshal(text, &manifest)
	}
	if err == nil && len(manifest.Layers) == 0 {
		err = errors.New("it has no layer")
	}
	if err == nil {
		artifact.Text, err = readSmall(ctx, repository, manifest.Layers[0])
	}
	if err != nil {
		return artifact, fmt.Errorf("the artifact %s: %w", artifact.Digest, err)
	}
	return artifact, nil
}

func readSmall(ctx context.Context, repository *remote.Repository, descriptor oci.Descriptor) ([]byte, error) {
	if descriptor.Size > config.MaxSize {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", descriptor.Size, config.MaxSize)
	}
	return content.FetchAll(ctx, repository, descriptor)
}

func withAdvice(err, unreadableLogins error) error {
	answer, answered := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case errors.Is(err, auth.ErrBasicCredentialNotFound),
		answered && (answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden):
		return errors.Join(fmt.Errorf("%w; run `docker login`, or pass --registry-username with --registry-password-stdin", err), unreadableLogins)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%w; pass --plain-http", err)
	case errors.As(err, &x509.UnknownAuthorityError{}):
		return fmt.Errorf("%w; set SSL_CERT_FILE to the file of the registry's certificate authority", err)
	}
	return err
}
