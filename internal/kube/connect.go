// Package kube is how Holdfast's programs reach the API server: credentials, clients and caches.
package kube

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	appsv1 "k8s.io/client-go/kubernetes/typed/apps/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/version"
)

const namespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// Connect finds the cluster as kubectl does: the given file, else KUBECONFIG, else ~/.kube/config,
// else the pod's service account. It also returns the program's own namespace.
func Connect(kubeconfig string) (config *rest.Config, namespace string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	config, err = loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no cluster is configured: pass -kubeconfig, set KUBECONFIG, or run in a pod")
	}
	if err != nil {
		return nil, "", fmt.Errorf("reading the kubeconfig: %w", err)
	}
	if own, err := os.ReadFile(namespaceFile); err == nil {
		return config, strings.TrimSpace(string(own)), nil
	}
	if own := os.Getenv("KUBERNETES_NAMESPACE"); own != "" {
		return config, own, nil
	}
	namespace, _, err = loader.Namespace()
	if err != nil {
		return nil, "", fmt.Errorf("reading the kubeconfig's namespace: %w", err)
	}
	return config, namespace, nil
}

// Client bundles the clients in use, over one connection.
type Client struct {
	*api.Client
	Core         corev1.CoreV1Interface
	Apps         appsv1.DaemonSetsGetter
	Coordination coordinationv1.CoordinationV1Interface
	Metadata     metadata.Interface
}

// NewClient makes the clients of one component. Unless config sets a rate, the API server's
// priority and fairness limits it, which knows the load better than a client does.
func NewClient(config *rest.Config, component string) (*Client, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = "holdfast-" + component + "/" + version.Get()
	if config.QPS == 0 {
		config.QPS = -1
	}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("setting up the connection: %w", err)
	}
	var c Client
	var errs [5]error
	c.Client, errs[0] = api.NewClient(config, httpClient)
	c.Core, errs[1] = corev1.NewForConfigAndClient(config, httpClient)
	c.Coordination, errs[2] = coordinationv1.NewForConfigAndClient(config, httpClient)
	c.Metadata, errs[3] = metadata.NewForConfigAndClient(config, httpClient)
	c.Apps, errs[4] = appsv1.NewForConfigAndClient(config, httpClient)
	return &c, errors.Join(errs[:]...)
}

// NFDResource names one of NFD's resources for the metadata client.
func NFDResource(resource string) schema.GroupVersionResource {
	return nfd.SchemeGroupVersion.WithResource(resource)
}
