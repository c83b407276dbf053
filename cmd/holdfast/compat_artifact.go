package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/holdfast-k8s/holdfast/internal/compat"
)

// artifactFlags find an image's compatibility artifact. They are NFD's.
type artifactFlags struct {
	image, platform, username string
	passwordIn, tokenIn       bool
	tags                      []string
	request                   compat.Request
}

func (f *artifactFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.image, "image", "", "the image's `name`, with a tag or digest")
	flags.StringSliceVar(&f.tags, "tags", nil, "check only the sets with these `tags`")
	flags.StringVar(&f.platform, "platform", "", "the `os/arch` whose artifact is meant, in an image for several")
	flags.BoolVar(&f.request.PlainHTTP, "plain-http", false, "talk to the registry without TLS")
	flags.StringVar(&f.username, "registry-username", "", "log in with this `name` (default: as docker or podman login stored)")
	flags.BoolVar(&f.passwordIn, "registry-password-stdin", false, "read its password from standard input")
	flags.BoolVar(&f.tokenIn, "registry-token-stdin", false, "read an access token from standard input")
	cmd.MarkFlagsMutuallyExclusive("registry-password-stdin", "registry-token-stdin")
}

func (f *artifactFlags) args(*cobra.Command, []string) error {
	switch {
	case f.image == "":
		return errors.New("name an image with --image")
	case f.passwordIn && f.username == "":
		return errors.New("--registry-password-stdin needs --registry-username")
	case f.username != "" && !f.passwordIn && !f.tokenIn:
		return errors.New("--registry-username needs --registry-password-stdin")
	}
	for i, tag := range f.tags {
		f.tags[i] = strings.TrimSpace(tag)
	}
	var errs [2]error
	f.request.Image, errs[0] = compat.ParseImage(f.image)
	f.request.Platform, errs[1] = compat.ParsePlatform(f.platform)
	return errors.Join(errs[:]...)
}

// fetch returns the artifact for a machine, its content, and what is doubtful in that.
func (f *artifactFlags) fetch(cmd *cobra.Command, architecture string) (artifact compat.Artifact, spec compat.Spec, doubts []string, err error) {
	f.request.Architecture = architecture
	if f.request.Credential, err = f.credential(cmd); err == nil {
		artifact, err = f.request.Fetch(cmd.Context())
	}
	if err == nil {
		spec, doubts, err = compat.Parse("artifact "+shortDigest(artifact.Digest), artifact.Text)
	}
	return artifact, spec, doubts, err
}

func (f *artifactFlags) credential(cmd *cobra.Command) (auth.Credential, error) {
	if !f.passwordIn && !f.tokenIn {
		return auth.EmptyCredential, nil
	}
	input, err := readInput(cmd, "-")
	switch secret := strings.TrimRight(string(input.Text), "\r\n"); {
	case err != nil || secret == "":
		return auth.EmptyCredential, cmp.Or(err, errors.New("standard input has no password or token"))
	case f.tokenIn:
		return auth.Credential{AccessToken: secret}, nil
	default:
		return auth.Credential{Username: f.username, Password: secret}, nil
	}
}

func shortDigest(digest string) string {
	_, hash, _ := strings.Cut(digest, ":")
	return fmt.Sprintf("%.12s", hash)
}
