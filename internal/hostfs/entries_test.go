package hostfs

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// bothWays runs a test with openat2 and without.
func bothWays(t *testing.T, files map[string]string, test func(t *testing.T, root string, probe Probe)) {
	for name, stepwise := range map[string]bool{"openat2": false, "stepwise": true} {
		t.Run(name, func(t *testing.T) {
			root := build(t, files)
			host, _ := New(root)
			host.layout.stepwise = stepwise
			test(t, root, host.Probe())
		})
	}
}

func TestCollectFollowsLinksWithinTheHost(t *testing.T) {
	outside := filepath.Join(build(t, map[string]string{"id": "outside"}), "id")
	bothWays(t, map[string]string{
		"sys/bus/a": "-> ../devices/a", "sys/devices/a/id": "plain", "sys/devices/a/driver": "-> ../../drivers/x",
		"sys/bus/b": "-> /sys/devices/b", "sys/devices/b/id": "-> ../shared", "sys/devices/shared": "sibling",
		"sys/bus/c/id": "-> /etc/id", "etc/id": "absolute", "sys/bus/d/id": "-> " + outside,
		"sys/bus/e/id": "-> " + strings.Repeat("../", 20) + outside, "sys/bus/f": "-> nowhere", "sys/bus/file": "",
	}, func(t *testing.T, _ string, probe Probe) {
		got := Collect(probe, "/sys/bus", func(name string, device Probe) []string {
			id, _ := device.Value("id")
			driver, _ := device.LinkName("driver")
			return []string{name + ":" + id + ":" + driver}
		})
		if want := "a:plain:x b:sibling: c:absolute: d:: e:: f::"; strings.Join(got, " ") != want || probe.Err() != nil {
			t.Errorf("got %v, %v; want %s", got, probe.Err(), want)
		}
	})
}

func TestWhatHappensInTheMiddleOfCollect(t *testing.T) {
	for name, test := range map[string]struct {
		remove, want string
		fault        error
	}{
		"a fault counts":           {"nothing", "a b c", syscall.ELOOP},
		"this device is removed":   {"sys/bus/b", "a c", nil},
		"a later one is removed":   {"sys/bus/c", "a b", syscall.ELOOP},
		"the whole mount vanishes": {"sys", "a", ErrNoMount},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"sys/devices/x": "", "sys/bus/a/id": "", "sys/bus/b/id": "-> id", "sys/bus/c/id": ""}
			bothWays(t, files, func(t *testing.T, root string, probe Probe) {
				got := Collect(probe, "/sys/bus", func(name string, device Probe) []string {
					device.Value("id")
					if name == "b" {
						probe.Found(os.RemoveAll(filepath.Join(root, test.remove)))
					}
					return []string{name}
				})
				if strings.Join(got, " ") != test.want || !errors.Is(probe.Err(), test.fault) {
					t.Errorf("got %v, %v", got, probe.Err())
				}
			})
		})
	}
}

func TestWalksCloseWhatTheyOpen(t *testing.T) {
	bothWays(t, map[string]string{"sys/bus/a/id": "", "sys/bus/b/id": ""}, func(t *testing.T, _ string, probe Probe) {
		before, err := os.ReadDir("/proc/self/fd")
		if err != nil {
			t.Skip(err)
		}
		for device := range probe.Subdirs("/sys/bus") {
			device.Exists("id")
			device.Value("id")
			break
		}
		if after, _ := os.ReadDir("/proc/self/fd"); len(after) != len(before) {
			t.Errorf("%d descriptors were open, and now %d are", len(before), len(after))
		}
	})
}
