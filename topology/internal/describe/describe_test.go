package describe

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	nrt "github.com/k8stopologyawareschedwg/noderesourcetopology-api/pkg/apis/topology/v1alpha2"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"
	"k8s.io/utils/cpuset"

	"github.com/holdfast-k8s/holdfast/topology/internal/kubelet"
	"github.com/holdfast-k8s/holdfast/topology/internal/numa"
)

type (
	allocatable = podresources.AllocatableResourcesResponse
	container   = podresources.ContainerResources
	pod         = podresources.PodResources
)

var machine = numa.Machine{Nodes: []numa.Node{
	{ID: 0, CPUs: cpuset.New(0, 1, 2, 3), Distances: map[int]int64{0: 10, 8: 21}, Memory: map[string]int64{"memory": 1000, "hugepages-2Mi": 400}},
	{ID: 8, CPUs: cpuset.New(4, 5), Distances: map[int]int64{0: 21, 8: 10}},
}}

func on(nodes ...int64) *podresources.TopologyInfo {
	info := &podresources.TopologyInfo{}
	for _, id := range nodes {
		info.Nodes = append(info.Nodes, &podresources.NUMANode{ID: id})
	}
	return info
}

func device(resource, id string, nodes ...int64) *podresources.ContainerDevices {
	return &podresources.ContainerDevices{ResourceName: resource, DeviceIds: []string{id}, Topology: on(nodes...)}
}

func block(kind string, size uint64, nodes ...int64) *podresources.ContainerMemory {
	return &podresources.ContainerMemory{MemoryType: kind, Size: size, Topology: on(nodes...)}
}

func list[T any](items ...T) []T { return items }

func podOf(containers ...*container) *pod {
	return &pod{Namespace: "a", Name: "p", Containers: containers}
}

// amounts has available/allocatable/capacity for each resource.
func amounts(object *nrt.NodeResourceTopology) (lines []string) {
	for _, zone := range object.Zones {
		for _, r := range zone.Resources {
			lines = append(lines, fmt.Sprintf("%s %s %s/%s/%s", zone.Name, r.Name, &r.Available, &r.Allocatable, &r.Capacity))
		}
	}
	return lines
}

func TestZones(t *testing.T) {
	cpus := &allocatable{CpuIds: list[int64](1, 2, 3, 4, 5)}
	memory := &allocatable{Memory: list(block("memory", 500, 0), block("memory", 300, 8), block("hugepages-2Mi", 400, 0))}
	devices := &allocatable{Devices: list(device("a.org/nic", "x", 0), device("a.org/nic", "both", 0, 8), device("a.org/gpu", "x", 8))}
	for name, c := range map[string]struct {
		offered         *allocatable
		pods            []*pod
		options         Options
		want, misplaced []string
	}{
		"nothing is allocatable": {want: list("node-0 cpu 0/0/4", "node-8 cpu 0/0/2")},
		"CPUs, some reserved or shared within a pod": {
			offered: cpus, pods: list(podOf(&container{CpuIds: list[int64](0, 1, 4)}, &container{CpuIds: list[int64](1, 99)})),
			want: list("node-0 cpu 2/3/4", "node-8 cpu 1/2/2"),
		},
		"memory drains its nodes in order": {
			offered: memory, pods: list(podOf(&container{Memory: list(block("memory", 600, 0, 7, 8), block("hugepages-2Mi", 999, 0), block("hugepages-1Gi", 1, 8))})),
			want: list("node-0 hugepages-2Mi 0/400/400", "node-0 memory 0/500/1k", "node-8 memory 200/300/300"),
		},
		"a pod's own resources include its containers'": {
			offered: &allocatable{CpuIds: cpus.CpuIds, Memory: memory.Memory[:1]},
			pods: list(&pod{CpuIds: list[int64](1, 2), Memory: list(block("memory", 100, 0)),
				Containers: list(&container{CpuIds: list[int64](1), Memory: list(block("memory", 60, 0))})}),
			want: list("node-0 cpu 1/3/4", "node-0 memory 400/500/1k", "node-8 cpu 2/2/2"),
		},
		"a device in two zones is taken from both, and an unhealthy one from none": {
			offered: devices, pods: list(podOf(&container{Devices: list(device("a.org/nic", "both", 0, 8), device("a.org/nic", "sick", 0))})),
			want: list("node-0 a.org/nic 1/2/2", "node-8 a.org/gpu 1/1/1", "node-8 a.org/nic 0/1/1"),
		},
		"devices on no node or on one that is not there, and an offline CPU": {
			offered: &allocatable{CpuIds: list[int64](99), Devices: list(device("a.org/lost", "x", -1), device("a.org/nic", "x", 0, 5), device("a.org/any", "x"), nil)},
			pods:    list(podOf(&container{Devices: list(device("a.org/lost", "x", -1))})),
			want:    list("node-0 a.org/nic 1/1/1", "node-8 cpu 0/0/2"), misplaced: list("a.org/lost", "a.org/nic", "cpu"),
		},
		"excluded resources in use": {
			offered: &allocatable{CpuIds: cpus.CpuIds, Devices: devices.Devices}, options: Options{Excluded: list("cpu", "a.org/nic")},
			pods: list(podOf(&container{CpuIds: list[int64](1), Devices: list(device("a.org/nic", "x", 0))})),
			want: list("node-8 a.org/gpu 1/1/1"),
		},
		"one namespace": {
			offered: cpus, options: Options{Namespace: "b"},
			pods: list(podOf(&container{CpuIds: list[int64](1)}), &pod{Namespace: "b", Containers: list(&container{CpuIds: list[int64](4)})}),
			want: list("node-0 cpu 3/3/4", "node-8 cpu 1/2/2"),
		},
	} {
		object, misplaced := Object(Scan{Machine: machine, Resources: kubelet.Resources{Allocatable: c.offered, Pods: c.pods}}, c.options)
		if diff := cmp.Diff(c.want, amounts(object)) + cmp.Diff(c.misplaced, misplaced); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
		if got := fmt.Sprint(object.Zones[1].Type, object.Zones[1].Costs); got != "Node[{node-0 21} {node-8 10}]" {
			t.Errorf("%s: the second zone is %s", name, got)
		}
	}
}

func TestPolicies(t *testing.T) {
	for policy, want := range map[kubelet.Policy]string{
		{Name: "single-numa-node", Scope: "pod"}: "SingleNUMANodePodLevel", {Name: "restricted", Scope: "container"}: "RestrictedContainerLevel",
		{Name: "best-effort", Scope: "pod"}: "BestEffortPodLevel", {Name: "none", Scope: "pod"}: "None", {Name: "restricted", Scope: "new"}: "None",
	} {
		if object, _ := Object(Scan{Policy: policy}, Options{}); !slices.Equal(object.TopologyPolicies, list(want)) {
			t.Errorf("%v gives %v, want %s", policy, object.TopologyPolicies, want)
		}
	}
}

func TestAttributes(t *testing.T) {
	scan := Scan{Policy: kubelet.Policy{Name: "none", Scope: "pod"}, Machine: numa.Machine{CoreKinds: map[string]string{"cpu_core": "0-1", "cpu_atom": "2"}}}
	const plain = "[{topologyManagerPolicy none} {topologyManagerScope pod} {cpu_atom 2} {cpu_core 0-1}"
	check := func(options Options, want string) {
		t.Helper()
		if object, _ := Object(scan, options); fmt.Sprint(object.Attributes) != want {
			t.Errorf("got %v, want %s", object.Attributes, want)
		}
	}
	check(Options{Fingerprint: true}, plain+"]")
	scan.Pods = list(&pod{Namespace: "a", Name: "one"}, &pod{Namespace: "b", Name: "two"})
	check(Options{}, plain+"]")
	// It covers the pods of every namespace, counted or not.
	check(Options{Fingerprint: true, Namespace: "a"}, plain+" {nodeTopologyPodsFingerprint pfp0v00159660c1d7d8212a3}]")
}

func randomScan(r *rand.Rand) Scan {
	someNodes := func() []int64 { return [][]int64{{0}, {8}, {0, 8}, {8, 0}, {3}, {}}[r.IntN(6)] }
	some := func() *container {
		c := &container{}
		for range r.IntN(5) {
			c.CpuIds = append(c.CpuIds, r.Int64N(8))
			c.Devices = append(c.Devices, device(fmt.Sprint("a.org/", r.IntN(2)), fmt.Sprint(r.IntN(4)), someNodes()...))
			c.Memory = append(c.Memory, block("memory", r.Uint64N(200), someNodes()...))
		}
		return c
	}
	offered := some()
	scan := Scan{Machine: machine}
	scan.Allocatable = &allocatable{CpuIds: offered.CpuIds, Devices: offered.Devices, Memory: offered.Memory}
	for i := range r.IntN(4) {
		scan.Pods = append(scan.Pods, &pod{Name: fmt.Sprint(i), Containers: list(some(), some())})
	}
	return scan
}

func shuffle[T any](r *rand.Rand, items []T) {
	r.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}

func TestOrderDoesNotMatterAndAmountsStayInBounds(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 0))
		scan := randomScan(r)
		first, _ := Object(scan, Options{Fingerprint: true})
		shuffle(r, scan.Pods)
		shuffle(r, scan.Allocatable.CpuIds)
		shuffle(r, scan.Allocatable.Devices)
		shuffle(r, scan.Allocatable.Memory)
		second, _ := Object(scan, Options{Fingerprint: true})
		if diff := cmp.Diff(first, second); diff != "" {
			t.Fatalf("seed %d:\n%s", seed, diff)
		}
		for _, zone := range first.Zones {
			for _, r := range zone.Resources {
				if r.Available.Sign() < 0 || r.Available.Cmp(r.Allocatable) > 0 || r.Allocatable.Cmp(r.Capacity) > 0 {
					t.Fatalf("seed %d: %v", seed, amounts(first))
				}
			}
		}
	}
}
