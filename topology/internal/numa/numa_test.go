package numa

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jaypipes/ghw"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/internal/hosttest"
)

func read(t *testing.T, root string) (Machine, error) {
	host, err := hostfs.New(root)
	if err != nil {
		t.Fatal(err)
	}
	return Read(host)
}

func lines(machine Machine) (lines []string) {
	for _, node := range machine.Nodes {
		lines = append(lines, fmt.Sprintf("%d: [%s] %v %v", node.ID, node.CPUs, node.Distances, node.Memory))
	}
	if len(machine.CoreKinds) > 0 {
		lines = append(lines, fmt.Sprint(machine.CoreKinds))
	}
	return lines
}

const nodes = "sys/devices/system/node/"

// sparse has gaps in its IDs, which sort otherwise as text. Node 2 has no memory or huge pages, and node 10 no CPUs.
var sparse = hosttest.Files{
	nodes + "online":         "0,2,10\n",
	nodes + "node0/distance": "10 20 30\n", nodes + "node0/meminfo": "\nNode 0 MemTotal:  4096 kB\nNode 0 MemFree: 1 kB\n",
	nodes + "node0/cpu0/": "", nodes + "node0/cpu1/online": "0\n", nodes + "node0/cpu2/online": "1\n", nodes + "node0/cpulist": "0-2\n",
	nodes + "node0/hugepages/hugepages-2048kB/nr_hugepages": "1\n", nodes + "node0/hugepages/hugepages-1048576kB/nr_hugepages": "0\n",
	nodes + "node2/distance": "20 10 40\n", nodes + "node2/meminfo": "Node 2 MemTotal: 0 kB\n", nodes + "node2/cpu3/": "",
	nodes + "node10/distance": "30 40 10\n", nodes + "node10/meminfo": "Node 10 MemTotal: 8 kB\n",
}

func TestRead(t *testing.T) {
	for name, c := range map[string]struct {
		files hosttest.Files
		want  []string
	}{
		"sparse": {sparse, []string{
			"0: [0,2] map[0:10 2:20 10:30] map[hugepages-1Gi:0 hugepages-2Mi:2097152 memory:4194304]",
			"2: [3] map[0:20 2:10 10:40] map[memory:0]",
			"10: [] map[0:30 2:40 10:10] map[memory:8192]",
		}},
		"a column for an offline node": {hosttest.Files{nodes + "node1/distance": "21 10\n"}, []string{"1: [] map[1:10] map[]"}},
		"a hybrid processor, and no NUMA": {
			hosttest.Files{"sys/devices/system/cpu/online": "0-3\n", "sys/devices/cpu_atom/cpus": "2-3\n", "sys/devices/cpu_core/cpus": "0-1\n", "sys/devices/cpu_other/": ""},
			[]string{"0: [0-3] map[0:10] map[]", "map[cpu_atom:2-3 cpu_core:0-1]"},
		},
	} {
		got, err := read(t, hosttest.New(t, c.files))
		if diff := cmp.Diff(c.want, lines(got)); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestAFaultIsNeverAShorterMachine(t *testing.T) {
	for file, c := range map[string]struct{ content, says string }{
		"node2/distance": {"20 10\n", "do not fit"},
		"node0/distance": {"10 x 30\n", "not all numbers"},
		"node10/meminfo": {hosttest.Broken, "node10/meminfo"},
		"node2/meminfo":  {"", "no MemTotal"},
		"node0/hugepages/hugepages-2048kB/nr_hugepages": {"many", "no number"},
		"node11": {hosttest.Broken, "NUMA node"},
	} {
		files := maps.Clone(sparse)
		files[nodes+file] = c.content
		if got, err := read(t, hosttest.New(t, files)); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("with a bad %s: got %v and %v, want an error with %q", file, lines(got), err, c.says)
		}
	}
	if got, err := read(t, t.TempDir()); err == nil || !strings.Contains(err.Error(), "mount is missing") {
		t.Errorf("without /sys: got %v and %v", lines(got), err)
	}
}

func TestCapturedHosts(t *testing.T) {
	for name, want := range map[string][]string{
		"sriov-server": {
			"0: [0-7,16-23] map[0:10 1:21] map[hugepages-1Gi:0 hugepages-2Mi:4294967296 memory:49075843072]",
			"1: [8-15,24-31] map[0:21 1:10] map[hugepages-1Gi:0 hugepages-2Mi:4294967296 memory:50708443136]",
		},
		"nvdimm-server": {
			"0: [0-7] map[0:10 1:21] map[hugepages-2Mi:0 memory:17149054976]",
			"1: [8-15] map[0:21 1:10] map[hugepages-2Mi:0 memory:17179869184]",
		},
		"offline-cpus": {"1: [5,7,9,11,13,15,17,19] map[1:10] map[hugepages-1Gi:0 hugepages-2Mi:0 memory:68719476736]"},
	} {
		got, err := read(t, hosttest.Capture(t, name))
		if diff := cmp.Diff(want, lines(got)); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

// Once this fails, Read can leave more to ghw.
func TestGhwAloneStopsAtANodeWithoutHugePages(t *testing.T) {
	files := maps.Clone(sparse)
	files["proc/meminfo"] = "Hugepagesize: 2048 kB\nHugetlb: 2048 kB\n"
	for _, pool := range []string{"2048kB", "1048576kB"} {
		for _, count := range []string{"free_hugepages", "surplus_hugepages"} {
			files[nodes+"node0/hugepages/hugepages-"+pool+"/"+count] = "0\n"
		}
	}
	info, err := ghw.Topology(context.Background(), ghw.WithChroot(hosttest.New(t, files)), ghw.WithDisableWarnings())
	if err != nil || len(info.Nodes) != 1 {
		t.Errorf("got %v and %v, want only the first node and no error", info, err)
	}
}
