package cpu

import (
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
)

var notInLabel = regexp.MustCompile(`[^-A-Za-z0-9_.]+`)

func sanitize(text string) string { return notInLabel.ReplaceAllString(text, "_") }

func (p Processor) readModel(host hostfs.Probe) map[string]string {
	id := p.identify(host)
	model := map[string]string{
		"vendor_id": id.vendor.String(), "family": strconv.Itoa(id.family), "id": strconv.Itoa(id.model), "hypervisor": "none",
	}
	if p.arch == "amd64" {
		model["hypervisor"] = x86Hypervisor(p.info)
		if name := strings.Trim(p.info.BrandName, " \x00"); name != "" && name != "unknown" {
			model["name"] = name
		}
		return model
	}
	cpuinfo, _ := host.Text("/proc/cpuinfo")
	for key, value := range fields(cpuinfo) {
		if key == "model name" || key == "cpu" || key == "uarch" {
			model["name"] = value
			break
		}
	}
	if p.arch == "s390x" {
		addS390Model(model, cpuinfo)
		if sysinfo, found := host.Text("/proc/sysinfo"); found {
			model["hypervisor"] = s390Hypervisor(sysinfo)
		} else {
			delete(model, "hypervisor")
		}
	}
	return model
}

func x86Hypervisor(info cpuid.CPUInfo) string {
	switch name := strings.TrimSpace(info.HypervisorVendorString); {
	case !info.Has(cpuid.HYPERVISOR):
		return "none"
	case info.HypervisorVendorID != cpuid.VendorUnknown:
		return strings.ToLower(info.HypervisorVendorID.String())
	case name == "":
		return "unknown"
	default:
		return sanitize(name)
	}
}

func addS390Model(model map[string]string, cpuinfo string) {
	for key, value := range fields(cpuinfo) {
		switch key {
		case "vendor_id":
			model["vendor_id"] = sanitize(value)
		case "machine":
			model["id"] = value
		case "identification":
			if model["family"] == "0" {
				model["family"] = value
			}
		}
	}
}

func s390Hypervisor(sysinfo string) string {
	for key, value := range fields(sysinfo) {
		if strings.HasSuffix(key, "Control Program") {
			return sanitize(value)
		}
	}
	return "none"
}

// fields yields the "key : value" lines of a text.
func fields(text string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for line := range strings.Lines(text) {
			if key, value, found := strings.Cut(line, ":"); found && !yield(strings.TrimSpace(key), strings.TrimSpace(value)) {
				return
			}
		}
	}
}
