package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/holdfast-k8s/holdfast/internal/compat"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

// imageRepository is the repository "app" in a real registry.
type imageRepository struct {
	*remote.Repository
	e         *cluster.Env
	host      string
	transport http.RoundTripper
}

func newImageRepository(e *cluster.Env) imageRepository {
	r, roots := imageRepository{e: e, host: e.StartRegistry()}, x509.NewCertPool()
	roots.AppendCertsFromPEM(e.Config.CAData)
	r.transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	var err error
	r.Repository, err = remote.NewRepository(r.host + "/app")
	e.Must(err)
	r.Client = &auth.Client{
		Client: &http.Client{Transport: r.transport}, Cache: auth.NewCache(),
		Credential: auth.StaticCredential(r.host, auth.Credential{Username: cluster.RegistryUser, Password: cluster.RegistryPassword}),
	}
	return r
}

func (r imageRepository) push(mediaType, text string) oci.Descriptor {
	blob, err := oras.PushBytes(r.e.Ctx, r, mediaType, []byte(text))
	r.e.Must(err)
	return blob
}

// pushImage pushes an image for some architectures, and returns its parts and then the whole.
func (r imageRepository) pushImage(tag string, architectures ...string) []oci.Descriptor {
	index := oci.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageIndex}
	for _, architecture := range architectures {
		config := r.push(oci.MediaTypeImageConfig, `{"os": "linux", "architecture": "`+architecture+`", "author": "`+tag+`"}`)
		part, err := oras.PackManifest(r.e.Ctx, r, oras.PackManifestVersion1_1, "", oras.PackManifestOptions{ConfigDescriptor: &config})
		r.e.Must(err)
		part.Platform = &oci.Platform{OS: "linux", Architecture: architecture}
		index.Manifests = append(index.Manifests, part)
	}
	text, err := json.Marshal(index)
	r.e.Must(err)
	whole, err := oras.TagBytes(r.e.Ctx, r, index.MediaType, text, tag)
	r.e.Must(err)
	return append(index.Manifests, whole)
}

func (r imageRepository) attach(subject oci.Descriptor, artifactType, year, text string) {
	_, err := oras.PackManifest(r.e.Ctx, r, oras.PackManifestVersion1_1, artifactType, oras.PackManifestOptions{
		Subject: &subject, Layers: []oci.Descriptor{r.push("application/yaml", text)},
		ManifestAnnotations: map[string]string{oci.AnnotationCreated: year + "-01-01T00:00:00Z"},
	})
	r.e.Must(err)
}

func (r imageRepository) require(subject oci.Descriptor, sets string) {
	r.attach(subject, compat.ArtifactType, "2025", "version: v1alpha1\ncompatibilities: ["+sets+"]")
}

// front serves the registry without TLS, to a token that anyone can ask for, and with the referrers API that it lacks.
// The token "broken" gets an error from that.
func (r imageRepository) front(t *testing.T) (host string) {
	proxy := &httputil.ReverseProxy{Transport: r.transport, Rewrite: func(request *httputil.ProxyRequest) {
		request.SetURL(&url.URL{Scheme: "https", Host: r.host})
		request.Out.SetBasicAuth(cluster.RegistryUser, cluster.RegistryPassword)
		if path := request.In.URL.Path; strings.Contains(path, "/referrers/") {
			request.Out.URL.Path = strings.Replace(path, "/referrers/sha256:", "/manifests/sha256-", 1)
			request.Out.Header.Set("Accept", oci.MediaTypeImageIndex)
		}
	}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch token := request.Header.Get("Authorization"); {
		case request.URL.Path == "/token":
			_ = json.NewEncoder(w).Encode(labels{"token": "anonymous"})
		case !strings.HasPrefix(token, "Bearer "):
			w.Header().Set("Www-Authenticate", `Bearer realm="http://`+request.Host+`/token"`)
			w.WriteHeader(http.StatusUnauthorized)
		case strings.Contains(request.URL.Path, "/manifests/sha256-"):
			t.Error("it looked for a tag, though there is a referrers API")
		case token == "Bearer broken" && strings.Contains(request.URL.Path, "/referrers/"):
			w.WriteHeader(http.StatusBadRequest)
		default:
			proxy.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}
