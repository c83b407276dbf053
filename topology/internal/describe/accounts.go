package describe

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/holdfast-k8s/holdfast/topology/internal/numa"
)

const cpu = string(corev1.ResourceCPU)

// account is one resource on one NUMA node. CPUs and devices are counted by ID, so that one
// that two containers share, or that has become unhealthy while in use, is not subtracted twice.
type account struct {
	units            sets.Set[string]
	bytes, bytesLeft int64
}

// accounts has what the kubelet can hand out, and what it has.
type accounts struct {
	machine numa.Machine
	// byNode is by the ID of the NUMA node, and then by resource.
	byNode map[int64]map[string]*account
	// taken has, by resource, the IDs that pods hold.
	taken     map[string]sets.Set[string]
	misplaced sets.Set[string]
}

func newAccounts(machine numa.Machine) *accounts {
	a := &accounts{machine: machine, byNode: map[int64]map[string]*account{}, taken: map[string]sets.Set[string]{}, misplaced: sets.New[string]()}
	for _, node := range machine.Nodes {
		a.byNode[int64(node.ID)] = map[string]*account{}
	}
	return a
}

// open returns an account that belongs to nothing if there is no such node.
func (a *accounts) open(node int64, resource string) *account {
	fresh := &account{units: sets.New[string]()}
	resources, exists := a.byNode[node]
	if !exists {
		a.misplaced.Insert(resource)
		return fresh
	}
	if resources[resource] == nil {
		resources[resource] = fresh
	}
	return resources[resource]
}

func (a *accounts) offer(allocatable *podresources.AllocatableResourcesResponse) {
	for _, id := range allocatable.GetCpuIds() {
		a.open(a.nodeOfCPU(id), cpu).units.Insert(cpuName(id))
	}
	for _, devices := range allocatable.GetDevices() {
		for _, node := range devices.GetTopology().GetNodes() {
			a.open(node.GetID(), devices.GetResourceName()).units.Insert(devices.GetDeviceIds()...)
		}
	}
	for _, block := range allocatable.GetMemory() {
		for _, node := range block.GetTopology().GetNodes() {
			memory := a.open(node.GetID(), block.GetMemoryType())
			memory.bytes += int64(block.GetSize())
			memory.bytesLeft = memory.bytes
		}
	}
}

// nodeOfCPU returns -1 for a CPU that has gone offline.
func (a *accounts) nodeOfCPU(id int64) int64 {
	for _, node := range a.machine.Nodes {
		if node.CPUs.Contains(int(id)) {
			return int64(node.ID)
		}
	}
	return -1
}

// take counts the pods of a namespace, or of all if that is empty.
func (a *accounts) take(pods []*podresources.PodResources, namespace string) {
	var blocks []*podresources.ContainerMemory
	for _, pod := range pods {
		if namespace != "" && pod.GetNamespace() != namespace {
			continue
		}
		a.takeCPUs(pod.GetCpuIds())
		blocks = append(blocks, pod.GetMemory()...)
		for _, container := range pod.GetContainers() {
			a.takeCPUs(container.GetCpuIds())
			for _, devices := range container.GetDevices() {
				a.takeUnits(devices.GetResourceName(), devices.GetDeviceIds()...)
			}
			// Memory that is the whole pod's includes that of its containers.
			if len(pod.GetMemory()) == 0 {
				blocks = append(blocks, container.GetMemory()...)
			}
		}
	}
	a.takeMemory(blocks)
}

func (a *accounts) takeCPUs(ids []int64) {
	for _, id := range ids {
		a.takeUnits(cpu, cpuName(id))
	}
}

func (a *accounts) takeUnits(resource string, ids ...string) {
	if a.taken[resource] == nil {
		a.taken[resource] = sets.New[string]()
	}
	a.taken[resource].Insert(ids...)
}

// takeMemory drains each block's nodes in their order, as the kubelet does. Blocks with less choice go first.
func (a *accounts) takeMemory(blocks []*podresources.ContainerMemory) {
	slices.SortFunc(blocks, func(x, y *podresources.ContainerMemory) int {
		first, second := nodesOf(x), nodesOf(y)
		return cmp.Or(len(first)-len(second), slices.Compare(first, second))
	})
	for _, block := range blocks {
		owed := int64(block.GetSize())
		for _, node := range nodesOf(block) {
			if memory := a.byNode[node][block.GetMemoryType()]; memory != nil {
				part := min(owed, memory.bytesLeft)
				memory.bytesLeft, owed = memory.bytesLeft-part, owed-part
			}
		}
	}
}

func nodesOf(block *podresources.ContainerMemory) (ids []int64) {
	for _, node := range block.GetTopology().GetNodes() {
		ids = append(ids, node.GetID())
	}
	return ids
}

func cpuName(id int64) string { return strconv.FormatInt(id, 10) }
