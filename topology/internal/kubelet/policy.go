package kubelet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"sigs.k8s.io/yaml"
)

// useFile is the way out of every refusal.
const useFile = "read the kubelet's file with -kubelet-config-uri=file://PATH (Helm: topologyUpdater.kubeletConfigPath)"

// Policy is the setting of the kubelet's topology manager.
type Policy struct {
	Name  string `json:"topologyManagerPolicy"`
	Scope string `json:"topologyManagerScope"`
}

func (p Policy) withDefaults() Policy {
	return Policy{cmp.Or(p.Name, "none"), cmp.Or(p.Scope, "container")}
}

// ConfigSource says where the kubelet's config is.
type ConfigSource struct {
	// URI has the scheme file or https. The other fields are for https.
	URI *url.URL
	// TokenFile, if set, is read for each request, since tokens are rotated.
	TokenFile string
	Trust     Trust
}

// Policy reads the config.
func (c ConfigSource) Policy(ctx context.Context) (Policy, error) {
	read := c.fromServer
	if c.URI.Scheme == "file" {
		read = c.fromFile
	}
	policy, err := read(ctx)
	if err != nil {
		return Policy{}, fmt.Errorf("reading the kubelet's config from %s: %w", c.URI.Redacted(), err)
	}
	return policy.withDefaults(), nil
}

func (c ConfigSource) fromFile(context.Context) (Policy, error) {
	text, err := os.ReadFile(c.URI.Path)
	if err != nil {
		return Policy{}, err
	}
	var file struct {
		Kind string `json:"kind"`
		Policy
	}
	if err := yaml.Unmarshal(text, &file); err != nil {
		return Policy{}, err
	}
	// An empty or wrong file would pass for the policy "none".
	if file.Kind != "KubeletConfiguration" {
		return Policy{}, fmt.Errorf("its kind is %q, not KubeletConfiguration", file.Kind)
	}
	return file.Policy, nil
}

func (c ConfigSource) fromServer(ctx context.Context) (Policy, error) {
	response, err := c.get(ctx)
	if err != nil {
		return Policy{}, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden:
		return Policy{}, fmt.Errorf("%s; the token in -api-auth-token-file needs get on nodes/configz, "+
			"or before Kubernetes 1.33 on nodes/proxy; or %s", response.Status, useFile)
	default:
		return Policy{}, fmt.Errorf("%s; if the kubelet has no debugging handlers, %s", response.Status, useFile)
	}
	var answer struct {
		Config *Policy `json:"kubeletconfig"`
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&answer); err != nil || answer.Config == nil {
		return Policy{}, cmp.Or(err, errors.New("the answer has no kubeletconfig"))
	}
	return *answer.Config, nil
}

func (c ConfigSource) get(ctx context.Context) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URI.String(), http.NoBody)
	if err != nil {
		return nil, err
	}
	if c.TokenFile != "" {
		token, err := os.ReadFile(c.TokenFile)
		if err != nil {
			return nil, fmt.Errorf("-api-auth-token-file: %w", err)
		}
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	}
	client := http.Client{
		Timeout: timeout, Transport: &http.Transport{TLSClientConfig: c.Trust.config(c.URI.Hostname()), DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	// The caller names the URL already.
	if named, ok := errors.AsType[*url.Error](err); ok {
		return nil, named.Err
	}
	return response, err
}
