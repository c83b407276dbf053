package cpu

import (
	"strconv"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
)

func (p Processor) readSecurity(host hostfs.Probe) map[string]string {
	security := map[string]string{}
	switch p.arch {
	case "amd64":
		p.addSGX(security)
		setIf(security, "tdx.protected", p.info.Has(cpuid.TDX_GUEST))
		addConfidentialVMs(security, host)
	case "s390x":
		setIf(security, "se.enabled", isOn(host, "/sys/firmware/uv/prot_virt_host"))
	}
	return security
}

func (p Processor) addSGX(security map[string]string) {
	var size uint64
	for _, section := range p.info.SGX.EPCSections {
		size += section.EPCSize
	}
	if p.info.SGX.Available && size > 0 {
		security["sgx.enabled"], security["sgx.epc"] = "true", strconv.FormatUint(size, 10)
	}
}

// addConfidentialVMs adds the kinds of encrypted guest that KVM can run, and how many of each.
func addConfidentialVMs(security map[string]string, host hostfs.Probe) {
	for _, kind := range []struct{ parameter, enabled, resource, capacity string }{
		{"kvm_intel/parameters/tdx", "tdx.enabled", "tdx", "tdx.total_keys"},
		{"kvm_amd/parameters/sev", "sev.enabled", "sev", "sev.asids"},
		{"kvm_amd/parameters/sev_es", "sev.es.enabled", "sev_es", "sev.encrypted_state_ids"},
		{"kvm_amd/parameters/sev_snp", "sev.snp.enabled", "", ""},
	} {
		if !isOn(host, "/sys/module/"+kind.parameter) {
			continue
		}
		security[kind.enabled] = "true"
		if kind.resource == "" {
			continue
		}
		if capacity, found := miscCapacity(host, kind.resource); found {
			security[kind.capacity] = capacity
		}
	}
}

func isOn(host hostfs.Probe, name string) bool {
	value, _ := host.Value(name)
	return value == "1" || value == "Y"
}

func miscCapacity(host hostfs.Probe, resource string) (string, bool) {
	text, found := host.Value("/sys/fs/cgroup/misc.capacity")
	if !found {
		text, _ = host.Value("/sys/fs/cgroup/misc/misc.capacity")
	}
	for line := range strings.Lines(text) {
		if entry := strings.Fields(line); len(entry) == 2 && entry[0] == resource {
			_, err := strconv.ParseUint(entry[1], 10, 64)
			return entry[1], err == nil
		}
	}
	return "", false
}
