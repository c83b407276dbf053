// Package cpu detects the processor: what it says of itself, and what the kernel says of it.
package cpu

import (
	"slices"

	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

// Config holds the options under sources.cpu.
type Config struct {
	CPUID FlagFilter `json:"cpuid"`
}

// FlagFilter chooses the flags that become labels.
type FlagFilter struct {
	// AttributeBlacklist lists the flags that do not.
	AttributeBlacklist []string `json:"attributeBlacklist"`
	// AttributeWhitelist, unless it is empty, lists the only flags that do.
	AttributeWhitelist []string `json:"attributeWhitelist"`
}

// DefaultConfig returns the default options.
func DefaultConfig() Config {
	return Config{CPUID: FlagFilter{AttributeBlacklist: []string{
		"AVX10", "BMI1", "BMI2", "CLMUL", "CMOV", "CX16", "ERMS", "F16C", "HTT", "LZCNT", "MMX", "MMXEXT", "NX", "POPCNT",
		"RDRAND", "RDSEED", "RDTSCP", "SGX", "SGXLC", "SSE", "SSE2", "SSE3", "SSE4", "SSE42", "SSSE3", "TDX_GUEST",
	}}}
}

// New returns the cpu source for a processor.
func New(cfg Config, p Processor) source.Source {
	return source.Source{Name: "cpu", Features: []source.Feature{
		{Name: "cpuid", Read: p.readFlags, Labels: cfg.CPUID.labels},
		{
			Name: "model", Read: source.Attributes(p.readModel),
			Labels: source.LabelAttributes("model.", "vendor_id", "family", "id", "hypervisor"),
		},
		{Name: "cstate", Read: p.only("amd64", readCState), Labels: source.LabelAttributes("cstate.", "enabled")},
		{
			Name: "pstate", Read: p.only("amd64", readPState),
			Labels: source.LabelAttributes("pstate.", "status", "turbo", "scaling_governor"),
		},
		{Name: "rdt", Read: p.only("amd64", p.readRDT)},
		{
			Name: "security", Read: source.Attributes(p.readSecurity),
			Labels: source.LabelAttributes("security.",
				"sgx.enabled", "tdx.enabled", "tdx.protected", "sev.enabled", "sev.es.enabled", "sev.snp.enabled", "se.enabled"),
		},
		{Name: "sst", Read: p.only("amd64", p.readSST), Labels: source.LabelAttributes("power.sst_", "bf.enabled")},
		{Name: "topology", Read: source.Attributes(readTopology), Labels: source.LabelAttributes("", "hardware_multithreading")},
		{Name: "hybrid", Read: source.Attributes(readHybrid), Labels: labelHybrid},
		{Name: "coprocessor", Read: p.only("ppc64le", readCoprocessor), Labels: source.LabelAttributes("coprocessor.", "nx_gzip")},
	}}
}

func (f FlagFilter) labels(value source.Value) map[string]string {
	labels := map[string]string{}
	for flag := range value.Flags {
		if f.passes(flag) {
			labels["cpuid."+flag] = "true"
		}
	}
	for name, attribute := range value.Attributes {
		labels["cpuid."+name] = attribute
	}
	return labels
}

func (f FlagFilter) passes(flag string) bool {
	if len(f.AttributeWhitelist) > 0 {
		return slices.Contains(f.AttributeWhitelist, flag)
	}
	return !slices.Contains(f.AttributeBlacklist, flag)
}
