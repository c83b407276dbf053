package compat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// storedCredential finds what `docker login` or `podman login` has stored for an image, through credential helpers too.
// If it finds none, the error has the files and helpers that failed.
func storedCredential(ctx context.Context, image registry.Reference) (_ auth.Credential, faults error) {
	for _, file := range credentialFiles() {
		var found auth.Credential
		store, err := credentials.NewStore(file, credentials.StoreOptions{})
		if err == nil {
			found, err = store.Get(ctx, loginKey(file, image))
		}
		if err != nil {
			faults = errors.Join(faults, fmt.Errorf("the credentials in %s cannot be read: %w", file, err))
		} else if found != auth.EmptyCredential {
			return found, nil
		}
	}
	return auth.EmptyCredential, faults
}

// loginKey prefers the longest part of the image's name that the file has: Podman can log in to a part of a registry.
func loginKey(file string, image registry.Reference) string {
	var logins struct{ Auths map[string]any }
	text, _ := os.ReadFile(file) // The store has read it already, and found any fault.
	_ = json.Unmarshal(text, &logins)
	for name := image.Registry + "/" + image.Repository; name != "."; name = path.Dir(name) {
		if _, found := logins.Auths[name]; found {
			return name
		}
	}
	return credentials.ServerAddressFromRegistry(image.Registry)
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
