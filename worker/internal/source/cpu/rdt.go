package cpu

import (
	"strconv"
	"strings"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
)

func (p Processor) readRDT(host hostfs.Probe) map[string]string {
	rdt := map[string]string{}
	extended := p.query(7, 0).ebx
	if bit(extended, 12) && bit(p.query(0xf, 0).edx, 1) {
		events := p.query(0xf, 1).edx
		rdt["RDTMON"] = "true"
		setIf(rdt, "RDTCMT", bit(events, 0))
		setIf(rdt, "RDTMBM", bit(events, 1) && bit(events, 2))
	}
	if bit(extended, 15) {
		resources := p.query(0x10, 0).ebx
		setIf(rdt, "RDTL3CA", bit(resources, 1))
		setIf(rdt, "RDTL2CA", bit(resources, 2))
		setIf(rdt, "RDTMBA", bit(resources, 3))
	}
	if rdt["RDTL3CA"] != "" {
		if classes, found := l3Classes(host); found {
			rdt["RDTL3CA_NUM_CLOSID"] = strconv.FormatInt(classes-1, 10) // The default group takes one.
		}
	}
	return rdt
}

// l3Classes asks resctrl, at its usual place or wherever this process has it mounted.
func l3Classes(host hostfs.Probe) (int64, bool) {
	const file = "/info/L3/num_closids"
	if classes, found := host.Int("/sys/fs/resctrl" + file); found {
		return classes, true
	}
	mounts, _ := host.Own().Text("/proc/self/mounts")
	for line := range strings.Lines(mounts) {
		if mount := strings.Fields(line); len(mount) > 2 && mount[2] == "resctrl" {
			return host.Own().Int(strings.ReplaceAll(mount[1], `\040`, " ") + file)
		}
	}
	return 0, false
}
