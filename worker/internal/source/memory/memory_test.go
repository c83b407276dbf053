package memory

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/holdfast-k8s/holdfast/internal/hosttest"
	"github.com/holdfast-k8s/holdfast/worker/internal/detecttest"
)

type (
	files = hosttest.Files
	set   = map[string]string
)

const pools = "sys/kernel/mm/hugepages/hugepages-"

func TestAttributes(t *testing.T) {
	for name, test := range map[string]struct {
		files   files
		feature string
		want    set
		unknown bool
	}{
		"one node":      {files{"sys/bus/node/devices/node0/": ""}, "numa", set{"node_count": "1", "is_numa": "false"}, false},
		"no NUMA":       {nil, "numa", nil, false},
		"broken NUMA":   {files{"sys/bus/node/devices": hosttest.Broken}, "numa", nil, true},
		"unused swap":   {files{"proc/swaps": "Filename Type\n\n"}, "swap", set{"enabled": "false"}, false},
		"no swap":       {nil, "swap", nil, false},
		"no huge pages": {nil, "hugepages", set{"enabled": "false"}, false},
		"huge pages": {
			files{pools + "64kB/": "", pools + "2048kB/nr_hugepages": "8\n", pools + "1048576kB/nr_hugepages": "0\n", pools + "odd/": ""},
			"hugepages", set{"enabled": "true", "hugepages-64Ki": "", "hugepages-2Mi": "8", "hugepages-1Gi": "0"}, false,
		},
		"broken pool":   {files{pools + "2048kB/nr_hugepages": hosttest.Broken}, "hugepages", nil, true},
		"total":         {files{"proc/meminfo": "MemTotal:  8388608 kB\nMemFree: 1 kB\n"}, "total", set{"bytes": "8589934592"}, false},
		"garbled total": {files{"proc/meminfo": "MemTotal: lots\n"}, "total", nil, true},
	} {
		got, key := detecttest.Detector(t, hosttest.New(t, test.files), New()).Pass(t.Context()), "memory."+test.feature
		diff := cmp.Diff(test.want, got.Spec.Features.Attributes[key].Elements)
		if diff != "" || (len(detecttest.Faults(got)) > 0) != test.unknown || len(got.Spec.Labels) > 0 {
			t.Errorf("%s: faults %v, labels %v\n%s", name, detecttest.Faults(got), got.Spec.Labels, diff)
		}
	}
}

func TestLabels(t *testing.T) {
	got := detecttest.Detector(t, hosttest.New(t, files{
		"sys/bus/node/devices/node0/": "", "sys/bus/node/devices/node1/": "", "proc/swaps": "Filename Type\n/swap file\n",
		"sys/bus/nd/devices/dax0.0/devtype": "nd_dax\n", "sys/bus/nd/devices/dax0.0/mode": "pmem\n",
	}), New()).Pass(t.Context())
	want := set{"memory-numa": "true", "memory-swap": "true", "memory-nv.present": "true", "memory-nv.dax": "true"}
	if diff := cmp.Diff(want, detecttest.Labels(got)) +
		cmp.Diff([]set{{"name": "dax0.0", "devtype": "nd_dax", "mode": "pmem"}}, detecttest.Instances(got, "memory.nv")); diff != "" {
		t.Error(diff)
	}
}

func FuzzMeminfo(f *testing.F) {
	f.Add("MemTotal: 9007199254740991 kB\n")
	f.Fuzz(func(t *testing.T, text string) {
		if total, found := parseMemTotal(text); found && (total < 0 || total%1024 != 0) {
			t.Errorf("got %d", total)
		}
	})
}
