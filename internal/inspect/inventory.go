package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// none is the value of a fact that a node does not have.
const none = "none"

// Inventory is a fleet, sorted into kinds of machine.
type Inventory struct {
	Nodes int `json:"nodes"`
	// Common has the facts that all kinds share.
	Common map[string]string `json:"common"`
	// Kinds has the largest first.
	Kinds         []MachineKind `json:"kinds"`
	WithoutReport []string      `json:"withoutReport"`
}

// MachineKind is the nodes whose facts are all the same.
type MachineKind struct {
	Nodes []string `json:"nodes"`
	// Facts has those that are not common.
	Facts map[string]string `json:"facts"`
	// Like is the place, from 1, of the larger kind that is most like this one, and Differs names the facts in which it is not.
	Like    int      `json:"like,omitempty"`
	Differs []string `json:"differs,omitempty"`
}

// Inventory sorts the nodes by what their workers report.
func (s *Snapshot) Inventory() *Inventory {
	inventory := &Inventory{Nodes: len(s.Nodes), Common: map[string]string{}, Kinds: []MachineKind{}, WithoutReport: []string{}}
	places := map[string]int{}
	for _, node := range s.Nodes {
		reports := s.reportsOf(node)
		own := s.workersReport(node, reports)
		if own < 0 {
			inventory.WithoutReport = append(inventory.WithoutReport, node.Name)
			continue
		}
		facts := factsOf(&reports[own].Spec.Features)
		id := fmt.Sprintf("%q", facts)
		if _, found := places[id]; !found {
			places[id], inventory.Kinds = len(inventory.Kinds), append(inventory.Kinds, MachineKind{Facts: facts})
		}
		inventory.Kinds[places[id]].Nodes = append(inventory.Kinds[places[id]].Nodes, node.Name)
	}
	slices.SortStableFunc(inventory.Kinds, func(a, b MachineKind) int { return cmp.Compare(len(b.Nodes), len(a.Nodes)) })
	inventory.takeOutCommon()
	inventory.relate()
	return inventory
}

func (inv *Inventory) takeOutCommon() {
	if len(inv.Kinds) == 0 {
		return
	}
	for name, value := range inv.Kinds[0].Facts {
		if !slices.ContainsFunc(inv.Kinds, func(k MachineKind) bool { return k.Facts[name] != value }) {
			inv.Common[name] = value
		}
	}
	for _, kind := range inv.Kinds {
		maps.DeleteFunc(kind.Facts, func(name, _ string) bool { return inv.Common[name] != "" })
	}
}

// relate compares each kind with only the largest few, since a fleet may have thousands.
func (inv *Inventory) relate() {
	const candidates = 20
	for i := range inv.Kinds {
		kind := &inv.Kinds[i]
		for j, larger := range inv.Kinds[:min(i, candidates)] {
			names := slices.AppendSeq(slices.Collect(maps.Keys(kind.Facts)), maps.Keys(larger.Facts))
			names = slices.DeleteFunc(names, func(name string) bool { return kind.Facts[name] == larger.Facts[name] })
			if names = slices.Compact(slices.Sorted(slices.Values(names))); kind.Like == 0 || len(names) < len(kind.Differs) {
				kind.Like, kind.Differs = j+1, names
			}
		}
	}
}

// Fact returns one of a kind's facts.
func (k MachineKind) Fact(name string) string { return cmp.Or(k.Facts[name], none) }

// factsOf leaves out what differs between like machines, or from day to day: names, loaded modules, volumes and links.
func factsOf(features *nfd.Features) map[string]string {
	attribute := func(feature, name string) string { return features.Attributes[feature].Elements[name] }
	words := func(words ...string) string { return strings.Join(strings.Fields(strings.Join(words, " ")), " ") }
	model := words(attribute("cpu.model", "vendor_id"), attribute("cpu.model", "family"), attribute("cpu.model", "id"))
	facts := map[string]string{
		"machine":     words(attribute("system.dmiid", "sys_vendor"), attribute("system.dmiid", "product_name")),
		"cpu":         cmp.Or(attribute("cpu.model", "name"), model),
		"cpu sockets": attribute("cpu.topology", "socket_count"),
		"cpu cores":   attribute("cpu.topology", "core_count"),
		"cpu threads": attribute("cpu.topology", "thread_count"),
		"numa nodes":  attribute("memory.numa", "node_count"),
		"memory":      roughSize(attribute("memory.total", "bytes")),
		"kernel":      attribute("kernel.version", "full"),
		"os":          words(attribute("system.osrelease", "ID"), attribute("system.osrelease", "VERSION_ID")),
	}
	devices := map[string]int{}
	for _, device := range features.Instances["pci.device"].Elements {
		a := device.Attributes
		if kind, notable := notableClasses[a["class"][:min(len(a["class"]), 2)]]; notable {
			devices[fmt.Sprintf("%s %s:%s", kind, a["vendor"], a["device"])]++
		}
	}
	for name, count := range devices {
		facts[name] = strconv.Itoa(count)
	}
	if count := len(features.Instances["memory.nv"].Elements); count > 0 {
		facts["nvdimm devices"] = strconv.Itoa(count)
	}
	maps.DeleteFunc(facts, func(_, value string) bool { return value == "" })
	return facts
}

// notableClasses are the PCI classes that people choose machines by.
var notableClasses = map[string]string{"01": "pci storage", "02": "pci network", "03": "pci display", "0b": "pci processor", "12": "pci accelerator"}

// roughSize has two digits, since what the kernel keeps for itself differs a little.
func roughSize(bytes string) string {
	size, err := strconv.ParseFloat(bytes, 64)
	if size /= 1 << 30; err != nil || size <= 0 {
		return ""
	}
	unit := math.Pow(10, math.Floor(math.Log10(size))-1)
	return fmt.Sprintf("about %.6g GiB", math.Round(size/unit)*unit)
}
