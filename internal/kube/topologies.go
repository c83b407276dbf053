package kube

import (
	nrt "github.com/k8stopologyawareschedwg/noderesourcetopology-api/pkg/apis/topology/v1alpha2"
	"k8s.io/client-go/gentype"
)

// TopologyManager is the field manager of NodeResourceTopologies. It is NFD's, so that either takes over from the other.
const TopologyManager = "node-feature-discovery-topology-updater"

// Topologies is the resource of NodeResourceTopologies.
var Topologies = nrt.SchemeGroupVersion.WithResource("noderesourcetopologies")

// Topologies returns the client of NodeResourceTopologies.
func (c *Client) Topologies() *gentype.ClientWithList[*nrt.NodeResourceTopology, *nrt.NodeResourceTopologyList] {
	return gentype.NewClientWithList(Topologies.Resource, c.topology, c.parameters, "",
		func() *nrt.NodeResourceTopology { return &nrt.NodeResourceTopology{} },
		func() *nrt.NodeResourceTopologyList { return &nrt.NodeResourceTopologyList{} })
}
