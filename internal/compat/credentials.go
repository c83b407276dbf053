package compat

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// StoredCredential finds what `docker login` or `podman login` has stored for a registry, through credential helpers too.
// It reads nothing until a registry asks, so a broken file does not keep a public image from being checked.
func StoredCredential(ctx context.Context, host string) (auth.Credential, error) {
	for _, file := range credentialFiles() {
		store, err := credentials.NewStore(file, credentials.StoreOptions{})
		if err != nil {
			return auth.EmptyCredential, err
		}
		found, err := credentials.Credential(store)(ctx, host)
		if err != nil {
			return found, fmt.Errorf("the credentials in %s: %w", file, err)
		}
		if found != auth.EmptyCredential {
			return found, nil
		}
	}
	return auth.EmptyCredential, nil
}

func credentialFiles() (files []string) {
	in := func(dir, name string) {
		if dir != "" {
			files = append(files, filepath.Join(dir, name))
		}
	}
	in(os.Getenv("REGISTRY_AUTH_FILE"), "")
	home, _ := os.UserHomeDir()
	if dir := os.Getenv("DOCKER_CONFIG"); dir != "" {
		in(dir, "config.json")
	} else {
		in(home, ".docker/config.json")
	}
	in(os.Getenv("XDG_RUNTIME_DIR"), "containers/auth.json")
	in(home, ".config/containers/auth.json")
	return files
}
