package detect

import (
	"strconv"
	"strings"
	"time"
)

// Boot returns the kernel's ID of this boot, and when it began. Each is zero if the host does not say.
func (d *Detector) Boot() (id string, began time.Time) {
	probe := d.host.Probe()
	id, _ = probe.Value("/proc/sys/kernel/random/boot_id")
	stat, _ := probe.Text("/proc/stat")
	for line := range strings.Lines(stat) {
		if text, found := strings.CutPrefix(line, "btime "); found {
			if seconds, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil {
				began = time.Unix(seconds, 0).UTC()
			}
		}
	}
	return validText(id), began
}
