package storage

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/holdfast-k8s/holdfast/internal/hosttest"
	"github.com/holdfast-k8s/holdfast/worker/internal/detecttest"
)

func TestDisks(t *testing.T) {
	const block = "sys/block/"
	root := hosttest.New(t, hosttest.Files{
		block + "loop0/size": "8", block + "loop0/queue/rotational": "0",
		block + "nvme0n1/size": "7501476528\n", block + "nvme0n1/queue/rotational": "0", block + "nvme0n1/queue/dax": "0",
		block + "sda/size": "2", block + "sda/queue/rotational": "1", block + "sda/queue/zoned": "host-managed", block + "sda/queue/nr_zones": "9",
		block + "sdb/queue/rotational": "0", block + "sr0/queue/rotational": "1",
	})
	want := []map[string]string{
		{"name": "loop0", "rotational": "0"},
		{"name": "nvme0n1", "rotational": "0", "dax": "0", "size": "3840755982336", "kind": "nvme"},
		{"name": "sda", "rotational": "1", "zoned": "host-managed", "nr_zones": "9", "size": "1024", "kind": "hdd"},
		{"name": "sdb", "rotational": "0", "kind": "ssd"},
		{"name": "sr0", "rotational": "1"},
	}
	detector := detecttest.Detector(t, root, New())
	for faults, change := range []hosttest.Files{nil, {block + "sdb/queue/rotational": hosttest.Broken}} {
		hosttest.Write(t, root, change)
		got := detector.Pass(t.Context())
		diff := cmp.Diff(want, detecttest.Instances(got, "storage.block"))
		if diff != "" || detecttest.Labels(got)["storage-nonrotationaldisk"] != "true" || len(detecttest.Faults(got)) != faults {
			t.Errorf("labels %v, faults %v\n%s", got.Spec.Labels, detecttest.Faults(got), diff)
		}
	}
	for _, name := range []string{"loop0", "nvme0n1", "sdb"} {
		hosttest.Remove(t, root, block+name)
	}
	if got := detector.Pass(t.Context()); len(got.Spec.Labels)+len(detecttest.Faults(got)) > 0 {
		t.Errorf("with only spinning disks: %+v", got)
	}
}
