package api

import (
	"fmt"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api/v1alpha1"
)

// The resource names of NFD's kinds.
const (
	NodeFeatures      = "nodefeatures"
	NodeFeatureRules  = "nodefeaturerules"
	NodeFeatureGroups = "nodefeaturegroups"
)

type (
	// NodeFeatureClient is a typed client of NodeFeatures.
	NodeFeatureClient = gentype.ClientWithList[*nfd.NodeFeature, *nfd.NodeFeatureList]
	// NodeFeatureRuleClient is a typed client of NodeFeatureRules.
	NodeFeatureRuleClient = gentype.ClientWithList[*nfd.NodeFeatureRule, *nfd.NodeFeatureRuleList]
	// NodeFeatureGroupClient is a typed client of NodeFeatureGroups.
	NodeFeatureGroupClient = gentype.ClientWithList[*nfd.NodeFeatureGroup, *nfd.NodeFeatureGroupList]
	// FeatureSetClient is a typed client of FeatureSets.
	FeatureSetClient = gentype.ClientWithList[*v1alpha1.FeatureSet, *v1alpha1.FeatureSetList]
)

// Client reads and writes NFD's kinds, whose module has no clientset, and Holdfast's own.
type Client struct {
	rest, own  rest.Interface
	parameters runtime.ParameterCodec
}

// NewClient returns a client that sends its requests through httpClient, as made by rest.HTTPClientFor.
func NewClient(config *rest.Config, httpClient *http.Client) (*Client, error) {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(nfd.SchemeGroupVersion,
		&nfd.NodeFeature{}, &nfd.NodeFeatureList{},
		&nfd.NodeFeatureRule{}, &nfd.NodeFeatureRuleList{},
		&nfd.NodeFeatureGroup{}, &nfd.NodeFeatureGroupList{})
	scheme.AddKnownTypes(v1alpha1.GroupVersion, &v1alpha1.FeatureSet{}, &v1alpha1.FeatureSetList{})

	c := &Client{parameters: runtime.NewParameterCodec(scheme)}
	for version, client := range map[schema.GroupVersion]*rest.Interface{nfd.SchemeGroupVersion: &c.rest, v1alpha1.GroupVersion: &c.own} {
		metav1.AddToGroupVersion(scheme, version)
		config = rest.CopyConfig(config)
		config.GroupVersion, config.APIPath = &version, "/apis"
		config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
		config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
		var err error
		if *client, err = rest.RESTClientForConfigAndClient(config, httpClient); err != nil {
			return nil, fmt.Errorf("making a client for %s: %w", version, err)
		}
	}
	return c, nil
}

// FeatureSets returns the client for one namespace, or for all if it is empty.
func (c *Client) FeatureSets(namespace string) *FeatureSetClient {
	return gentype.NewClientWithList(v1alpha1.FeatureSets.Resource, c.own, c.parameters, namespace,
		fresh[v1alpha1.FeatureSet], fresh[v1alpha1.FeatureSetList])
}

// NodeFeatures returns the client for one namespace, or for all if it is empty.
func (c *Client) NodeFeatures(namespace string) *NodeFeatureClient {
	return gentype.NewClientWithList(NodeFeatures, c.rest, c.parameters, namespace,
		fresh[nfd.NodeFeature], fresh[nfd.NodeFeatureList])
}

// NodeFeatureRules returns the client for rules, which have no namespace.
func (c *Client) NodeFeatureRules() *NodeFeatureRuleClient {
	return gentype.NewClientWithList(NodeFeatureRules, c.rest, c.parameters, "",
		fresh[nfd.NodeFeatureRule], fresh[nfd.NodeFeatureRuleList])
}

// NodeFeatureGroups returns the client for one namespace, or for all if it is empty.
func (c *Client) NodeFeatureGroups(namespace string) *NodeFeatureGroupClient {
	return gentype.NewClientWithList(NodeFeatureGroups, c.rest, c.parameters, namespace,
		fresh[nfd.NodeFeatureGroup], fresh[nfd.NodeFeatureGroupList])
}

func fresh[T any]() *T { return new(T) }
