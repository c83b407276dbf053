// Package memory detects the amount and layout of memory, swap, huge pages and NVDIMMs.
package memory

import (
	"errors"
	"strconv"
	"strings"
	"syscall"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/devices"
)

// New returns the memory source.
func New() source.Source {
	return source.Source{Name: "memory", Features: []source.Feature{
		{Name: "numa", Read: source.Attributes(readNUMA), Labels: labelIfTrue("numa", "is_numa")},
		{Name: "swap", Read: source.Attributes(readSwap), Labels: labelIfTrue("swap", "enabled")},
		{Name: "hugepages", Read: source.Attributes(readHugePages)},
		{Name: "nv", Read: devices.OrEmpty(devices.Feature("/sys/bus/nd/devices", describeNVDIMM)), Labels: labelNVDIMMs},
		{Name: "total", Read: source.Attributes(readTotal)},
	}}
}

func labelIfTrue(label, attribute string) func(source.Value) map[string]string {
	return func(value source.Value) map[string]string {
		if value.Attributes[attribute] != "true" {
			return nil
		}
		return map[string]string{label: "true"}
	}
}

func readNUMA(host hostfs.Probe) map[string]string {
	nodes, found := host.List("/sys/bus/node/devices")
	if !found {
		return nil
	}
	return map[string]string{"node_count": strconv.Itoa(len(nodes)), "is_numa": strconv.FormatBool(len(nodes) > 1)}
}

func readSwap(host hostfs.Probe) map[string]string {
	table, found := host.Text("/proc/swaps")
	if !found {
		return nil
	}
	hasMoreThanHeading := strings.Contains(strings.TrimSpace(table), "\n")
	return map[string]string{"enabled": strconv.FormatBool(hasMoreThanHeading)}
}

func readHugePages(host hostfs.Probe) map[string]string {
	const dir = "/sys/kernel/mm/hugepages"
	pages := map[string]string{"enabled": "false"}
	pools, _ := host.List(dir)
	for _, pool := range pools {
		size, valid := parseKilobytes(strings.TrimPrefix(pool, "hugepages-"))
		if !valid {
			continue
		}
		name := "hugepages-" + resource.NewQuantity(size, resource.BinarySI).String()
		pages[name] = ""
		if count, found := host.Int(dir + "/" + pool + "/nr_hugepages"); found {
			pages[name] = strconv.FormatInt(count, 10)
			if count > 0 {
				pages["enabled"] = "true"
			}
		}
	}
	return pages
}

// readTotal does without ghw, which visits every memory block first and gives -1 for a fault.
func readTotal(host hostfs.Probe) map[string]string {
	meminfo, found := host.Text("/proc/meminfo")
	if !found {
		return nil
	}
	total, found := parseMemTotal(meminfo)
	if !found {
		host.Found(errors.New("/proc/meminfo has no MemTotal in kB"))
		return nil
	}
	return map[string]string{"bytes": strconv.FormatInt(total, 10)}
}

func parseMemTotal(meminfo string) (bytes int64, found bool) {
	for line := range strings.Lines(meminfo) {
		if amount, found := strings.CutPrefix(line, "MemTotal:"); found {
			return parseKilobytes(amount)
		}
	}
	return 0, false
}

func parseKilobytes(text string) (bytes int64, valid bool) {
	number, hasUnit := strings.CutSuffix(strings.TrimSpace(text), "kB")
	kilobytes, err := strconv.ParseUint(strings.TrimSpace(number), 10, 63-10)
	return int64(kilobytes << 10), hasUnit && err == nil
}

func describeNVDIMM(name string, device hostfs.Probe) map[string]string {
	// The kernel answers ENXIO for a device that no driver has enabled.
	return devices.Named(name, device.Ignoring(syscall.ENXIO), "devtype", "mode")
}

func labelNVDIMMs(value source.Value) map[string]string {
	labels := map[string]string{}
	if len(value.Instances) > 0 {
		labels["nv.present"] = "true"
	}
	if devices.Any(value, "devtype", "nd_dax") {
		labels["nv.dax"] = "true"
	}
	return labels
}
