package kube

import (
	"errors"
	"fmt"
	"net/http"

	nrt "github.com/k8stopologyawareschedwg/noderesourcetopology-api/pkg/apis/topology/v1alpha2"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/version"
)

// Client bundles the clients in use, over one connection.
//
// client-go's typed clients would link every kind that Kubernetes has into a binary that runs on every node.
type Client struct {
	*api.Client
	Metadata metadata.Interface

	nfd, core, apps, batch, coordination, topology rest.Interface
	parameters                                     runtime.ParameterCodec
}

// NewClient makes the clients of one component. If config sets a rate, they share it. Otherwise the API server's
// priority and fairness limits them, which knows the load better than a client does.
func NewClient(config *rest.Config, component string) (*Client, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = "holdfast-" + component + "/" + version.Get()
	if config.QPS > 0 {
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(config.QPS, max(config.Burst, 1))
	} else {
		config.QPS = -1
	}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("setting up the connection: %w", err)
	}
	g := groups{config, httpClient, runtime.NewScheme()}
	c := Client{parameters: runtime.NewParameterCodec(g.scheme)}
	var errs [8]error
	c.Client, errs[0] = api.NewClient(config, httpClient)
	c.Metadata, errs[1] = metadata.NewForConfigAndClient(config, httpClient)
	c.nfd, errs[2] = g.client(nfd.SchemeGroupVersion)
	c.core, errs[3] = g.client(corev1.SchemeGroupVersion,
		&corev1.Node{}, &corev1.NodeList{}, &corev1.Namespace{}, &corev1.NamespaceList{}, &corev1.Pod{}, &corev1.PodList{}, &corev1.Event{},
		&corev1.ConfigMap{})
	c.apps, errs[4] = g.client(appsv1.SchemeGroupVersion, &appsv1.DaemonSetList{}, &appsv1.DeploymentList{}, &appsv1.StatefulSetList{}, &appsv1.ReplicaSetList{})
	c.batch, errs[5] = g.client(batchv1.SchemeGroupVersion, &batchv1.JobList{}, &batchv1.CronJobList{})
	c.coordination, errs[6] = g.client(coordinationv1.SchemeGroupVersion, &coordinationv1.Lease{}, &coordinationv1.LeaseList{})
	c.topology, errs[7] = g.client(nrt.SchemeGroupVersion, &nrt.NodeResourceTopology{}, &nrt.NodeResourceTopologyList{})
	return &c, errors.Join(errs[:]...)
}

// groups makes the clients of API groups.
type groups struct {
	config     *rest.Config
	httpClient *http.Client
	scheme     *runtime.Scheme
}

func (g groups) client(version schema.GroupVersion, kinds ...runtime.Object) (rest.Interface, error) {
	g.scheme.AddKnownTypes(version, kinds...)
	metav1.AddToGroupVersion(g.scheme, version)
	config := rest.CopyConfig(g.config)
	config.GroupVersion, config.APIPath = &version, "/apis"
	if version.Group == "" {
		config.APIPath = "/api"
	}
	config.NegotiatedSerializer = serializer.NewCodecFactory(g.scheme).WithoutConversion()
	return rest.RESTClientForConfigAndClient(config, g.httpClient)
}

type (
	// NodeClient is a typed client of Nodes.
	NodeClient = gentype.ClientWithList[*corev1.Node, *corev1.NodeList]
	// LeaseClient is a typed client of Leases.
	LeaseClient = gentype.ClientWithList[*coordinationv1.Lease, *coordinationv1.LeaseList]
)

// Nodes returns the client of Nodes.
func (c *Client) Nodes() *NodeClient {
	return typed[corev1.Node, corev1.NodeList](c, c.core, "nodes", "")
}

// Namespaces returns the client of namespaces.
func (c *Client) Namespaces() *gentype.ClientWithList[*corev1.Namespace, *corev1.NamespaceList] {
	return typed[corev1.Namespace, corev1.NamespaceList](c, c.core, "namespaces", "")
}

// Pods returns the client for one namespace, or for all if it is empty. So do the methods below.
func (c *Client) Pods(namespace string) *gentype.ClientWithList[*corev1.Pod, *corev1.PodList] {
	return typed[corev1.Pod, corev1.PodList](c, c.core, "pods", namespace)
}

// Events returns a client of Events.
func (c *Client) Events(namespace string) *gentype.Client[*corev1.Event] {
	return typed[corev1.Event, corev1.EventList](c, c.core, "events", namespace).Client
}

// DaemonSets returns a client of DaemonSets.
func (c *Client) DaemonSets(namespace string) *gentype.ClientWithList[*appsv1.DaemonSet, *appsv1.DaemonSetList] {
	return typed[appsv1.DaemonSet, appsv1.DaemonSetList](c, c.apps, "daemonsets", namespace)
}

// Deployments returns a client of Deployments.
func (c *Client) Deployments(namespace string) Lister[*appsv1.DeploymentList] {
	return typed[appsv1.Deployment, appsv1.DeploymentList](c, c.apps, "deployments", namespace)
}

// StatefulSets returns a client of StatefulSets.
func (c *Client) StatefulSets(namespace string) Lister[*appsv1.StatefulSetList] {
	return typed[appsv1.StatefulSet, appsv1.StatefulSetList](c, c.apps, "statefulsets", namespace)
}

// ReplicaSets returns a client of ReplicaSets.
func (c *Client) ReplicaSets(namespace string) Lister[*appsv1.ReplicaSetList] {
	return typed[appsv1.ReplicaSet, appsv1.ReplicaSetList](c, c.apps, "replicasets", namespace)
}

// Jobs returns a client of Jobs.
func (c *Client) Jobs(namespace string) Lister[*batchv1.JobList] {
	return typed[batchv1.Job, batchv1.JobList](c, c.batch, "jobs", namespace)
}

// CronJobs returns a client of CronJobs.
func (c *Client) CronJobs(namespace string) Lister[*batchv1.CronJobList] {
	return typed[batchv1.CronJob, batchv1.CronJobList](c, c.batch, "cronjobs", namespace)
}

// ConfigMaps returns a client of ConfigMaps.
func (c *Client) ConfigMaps(namespace string) *gentype.Client[*corev1.ConfigMap] {
	return typed[corev1.ConfigMap, corev1.ConfigMapList](c, c.core, "configmaps", namespace).Client
}

// Leases returns a client of Leases.
func (c *Client) Leases(namespace string) *LeaseClient {
	return typed[coordinationv1.Lease, coordinationv1.LeaseList](c, c.coordination, "leases", namespace)
}

func typed[O, L any, PO interface {
	*O
	Object
}, PL interface {
	*L
	runtime.Object
}](c *Client, group rest.Interface, resource, namespace string) *gentype.ClientWithList[PO, PL] {
	return gentype.NewClientWithList(resource, group, c.parameters, namespace,
		func() PO { return new(O) }, func() PL { return new(L) }, gentype.PrefersProtobuf[PO]())
}
