// Package kube is how Holdfast's programs reach the API server: credentials, clients and caches.
package kube

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const namespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

// Connect finds the cluster as kubectl does: the given file, else KUBECONFIG, else ~/.kube/config,
// else the pod's service account. It also returns the program's own namespace.
func Connect(kubeconfig string) (config *rest.Config, namespace string, err error) {
	return ConnectWith(kubeconfig, &clientcmd.ConfigOverrides{})
}

// ConnectWith is Connect with kubectl's connection flags.
func ConnectWith(kubeconfig string, overrides *clientcmd.ConfigOverrides) (config *rest.Config, namespace string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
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

// CheckNodeName refuses a NODE_NAME that no Node can have.
func CheckNodeName(name string) error {
	if name == "" {
		return errors.New("NODE_NAME is not set: it names the node to describe")
	}
	if faults := validation.IsDNS1123Subdomain(name); len(faults) > 0 {
		return fmt.Errorf("NODE_NAME %q is not a node's name: %s", name, faults[0])
	}
	return nil
}
