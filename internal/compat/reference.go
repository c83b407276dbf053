package compat

import (
	"fmt"
	"slices"
	"strings"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/registry"
)

const dockerHub = "docker.io"

// ParseImage reads a name as a container runtime does: by default it is on Docker Hub, with the tag latest.
func ParseImage(name string) (registry.Reference, error) {
	if strings.Contains(name, "://") {
		return registry.Reference{}, fmt.Errorf("the image %q has a scheme: leave it out, and for http pass --plain-http", name)
	}
	host, path, found := strings.Cut(name, "/")
	if !found || !strings.ContainsAny(host, ".:") && host != "localhost" {
		host, path = dockerHub, name
	}
	if host == dockerHub && !strings.Contains(path, "/") {
		path = "library/" + path
	}
	image, err := registry.ParseReference(host + "/" + path)
	if err != nil {
		return image, fmt.Errorf("%q is not the name of an image: %w", name, err)
	}
	image.Reference = image.ReferenceOrDefault()
	return image, nil
}

// ParsePlatform reads os[/arch[/variant]][:osversion]. It returns nil for no text.
func ParsePlatform(text string) (*oci.Platform, error) {
	if text == "" {
		return nil, nil
	}
	kind, version, _ := strings.Cut(text, ":")
	parts := strings.Split(kind, "/")
	if len(parts) > 3 || slices.Contains(parts, "") {
		return nil, fmt.Errorf("the platform %q is not os[/arch[/variant]][:osversion]", text)
	}
	parts = append(parts, "", "")
	return &oci.Platform{OS: parts[0], Architecture: parts[1], Variant: parts[2], OSVersion: version}, nil
}
