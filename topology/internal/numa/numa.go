// Package numa reads a host's NUMA nodes.
package numa

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/jaypipes/ghw"
	ghwcpu "github.com/jaypipes/ghw/pkg/cpu"
	"k8s.io/utils/cpuset"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
)

const (
	nodesDir      = "/sys/devices/system/node"
	localDistance = 10
)

// Node is a NUMA node.
type Node struct {
	ID int
	// CPUs are the logical processors that are online.
	CPUs cpuset.CPUSet
	// Distances are by the ID of the other node.
	Distances map[int]int64
	// Memory has bytes by the name of the resource. It lacks those that the kernel does not report.
	Memory map[string]int64
}

// Machine is what a host's kernel says of its layout.
type Machine struct {
	// Nodes are in the order of their IDs, which may have gaps.
	Nodes []Node
	// CoreKinds has, on a hybrid processor, the list of CPUs under names such as "cpu_atom".
	CoreKinds map[string]string
}

// Read returns the whole machine, or an error.
//
// It takes a node at a time, because ghw.Topology stops without an error at the first that has no huge pages.
func Read(host hostfs.FS) (Machine, error) {
	p := host.Probe()
	machine, ids := Machine{CoreKinds: coreKinds(p)}, nodeIDs(p)
	for _, id := range ids {
		node, err := readNode(host, id, ids)
		if err != nil {
			return Machine{}, fmt.Errorf("NUMA node %d: %w", id, err)
		}
		machine.Nodes = append(machine.Nodes, node)
	}
	if len(ids) == 0 && p.Err() == nil {
		node, err := withoutNUMA(host)
		if err != nil {
			return Machine{}, fmt.Errorf("%s has no nodes, and the CPUs are unknown too: %w", nodesDir, err)
		}
		machine.Nodes = []Node{node}
	}
	return machine, p.Err()
}

func nodeIDs(p hostfs.Probe) (ids []int) {
	names, _ := p.List(nodesDir)
	for _, name := range names {
		if number, isNode := strings.CutPrefix(name, "node"); isNode {
			if id, err := strconv.Atoi(number); err == nil {
				ids = append(ids, id)
			}
		}
	}
	slices.Sort(ids)
	return ids
}

func readNode(host hostfs.FS, id int, all []int) (Node, error) {
	dir, err := host.Dir(fmt.Sprint(nodesDir, "/node", id))
	if err != nil {
		return Node{}, err
	}
	node := Node{ID: id}
	var errs [3]error
	node.CPUs, errs[0] = onlineCPUs(host, id)
	node.Distances, errs[1] = distances(dir, all)
	node.Memory, errs[2] = memory(dir)
	return node, errors.Join(errs[:]...)
}

func onlineCPUs(host hostfs.FS, node int) (cpuset.CPUSet, error) {
	settings := ghw.WithPathOverrides(map[string]string{"/sys": host.Locate("/sys")})(context.Background())
	cores, err := ghwcpu.CoresForNode(ghw.WithLogger(slog.New(slog.DiscardHandler))(settings), node)
	var cpus []int
	for _, core := range cores {
		cpus = append(cpus, core.LogicalProcessors...)
	}
	return cpuset.New(cpus...), err
}

func distances(node hostfs.FS, ids []int) (map[int]int64, error) {
	text, err := node.Value("distance")
	if err != nil {
		return nil, err
	}
	columns, byID := strings.Fields(text), map[int]int64{}
	for column, id := range ids {
		// There is a column for each node that is online. A few kernels have one for each that is possible.
		if len(columns) != len(ids) {
			column = id
		}
		if column >= len(columns) {
			return nil, fmt.Errorf("its distances %q do not fit the nodes %v", text, ids)
		}
		if byID[id], err = strconv.ParseInt(columns[column], 10, 64); err != nil {
			return nil, fmt.Errorf("its distances %q are not all numbers", text)
		}
	}
	return byID, nil
}

// withoutNUMA returns the one node that the kubelet sees under a kernel that was built without NUMA.
func withoutNUMA(host hostfs.FS) (Node, error) {
	online, err := host.Value("/sys/devices/system/cpu/online")
	if err != nil {
		return Node{}, err
	}
	cpus, err := cpuset.Parse(online)
	return Node{CPUs: cpus, Distances: map[int]int64{0: localDistance}}, err
}

func coreKinds(p hostfs.Probe) map[string]string {
	kinds := map[string]string{}
	names, _ := p.List("/sys/devices")
	for _, name := range names {
		if !strings.HasPrefix(name, "cpu_") {
			continue
		}
		if cpus, found := p.Value("/sys/devices/" + name + "/cpus"); found {
			kinds[name] = cpus
		}
	}
	return kinds
}
