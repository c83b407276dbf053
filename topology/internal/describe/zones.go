package describe

import (
	"maps"
	"slices"
	"strconv"

	nrt "github.com/k8stopologyawareschedwg/noderesourcetopology-api/pkg/apis/topology/v1alpha2"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-k8s/holdfast/topology/internal/numa"
)

func (a *accounts) zones(excluded []string) (zones nrt.ZoneList) {
	for _, node := range a.machine.Nodes {
		zone := nrt.Zone{Name: zoneName(node.ID), Type: "Node"}
		for _, other := range a.machine.Nodes {
			zone.Costs = append(zone.Costs, nrt.CostInfo{Name: zoneName(other.ID), Value: node.Distances[other.ID]})
		}
		resources := a.byNode[int64(node.ID)]
		if len(resources) == 0 {
			resources = map[string]*account{cpu: {}} // As in NFD.
		}
		for _, name := range slices.Sorted(maps.Keys(resources)) {
			if !slices.Contains(excluded, name) {
				zone.Resources = append(zone.Resources, a.balance(node, name, resources[name]))
			}
		}
		zones = append(zones, zone)
	}
	return zones
}

func (a *accounts) balance(node numa.Node, name string, of *account) nrt.ResourceInfo {
	allocatable := of.bytes + int64(of.units.Len())
	available := of.bytesLeft + int64(of.units.Difference(a.taken[name]).Len())
	capacity := allocatable
	if bytes, known := node.Memory[name]; known {
		capacity = bytes
	} else if name == cpu {
		capacity = int64(node.CPUs.Size())
	}
	return nrt.ResourceInfo{Name: name, Capacity: quantity(capacity), Allocatable: quantity(allocatable), Available: quantity(available)}
}

func zoneName(id int) string { return "node-" + strconv.Itoa(id) }

func quantity(amount int64) resource.Quantity {
	return *resource.NewQuantity(amount, resource.DecimalSI)
}
