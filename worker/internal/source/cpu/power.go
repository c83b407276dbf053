package cpu

import (
	"strconv"
	"strings"
	"syscall"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
)

const (
	systemDir  = "/sys/devices/system/cpu"
	devicesDir = "/sys/bus/cpu/devices"
)

func readCState(host hostfs.Probe) map[string]string {
	if !host.Exists(systemDir + "/cpuidle") {
		return map[string]string{}
	}
	driver, found := host.Value(systemDir + "/cpuidle/current_driver")
	if !found {
		return nil
	}
	if driver != "intel_idle" {
		return map[string]string{}
	}
	deepest, found := host.Int("/sys/module/intel_idle/parameters/max_cstate")
	if !found {
		return nil
	}
	return map[string]string{"enabled": strconv.FormatBool(deepest > 0)}
}

func readPState(host hostfs.Probe) map[string]string {
	status, found := host.Value(systemDir + "/intel_pstate/status")
	if !found || status == "off" {
		return map[string]string{}
	}
	pstate := map[string]string{"status": status}
	if noTurbo, found := host.Value(systemDir + "/intel_pstate/no_turbo"); found {
		pstate["turbo"] = strconv.FormatBool(strings.HasPrefix(noTurbo, "0"))
	}
	if status == "active" {
		if governor := sharedGovernor(host); governor != "" {
			pstate["scaling_governor"] = governor
		}
	}
	return pstate
}

// sharedGovernor returns the governor of all policies in use, or "" if they differ.
func sharedGovernor(host hostfs.Probe) string {
	var shared string
	// The kernel answers EBUSY for the policy of an offline CPU.
	for policy := range host.Ignoring(syscall.EBUSY).Subdirs(systemDir + "/cpufreq") {
		if cpus, _ := policy.Value("affected_cpus"); cpus == "" {
			continue
		}
		governor, found := policy.Value("scaling_governor")
		if !found {
			continue
		}
		if shared != "" && governor != shared {
			return ""
		}
		shared = governor
	}
	return shared
}

// readSST looks for a core that Speed Select runs above the processor's base frequency.
func (p Processor) readSST(host hostfs.Probe) map[string]string {
	baseMHz := int64(p.query(0x16, 0).eax)
	if baseMHz == 0 {
		return map[string]string{}
	}
	for cpu := range host.Ignoring(syscall.EBUSY).Subdirs(devicesDir) {
		if kHz, _ := cpu.Int("cpufreq/base_frequency"); kHz/1000 > baseMHz {
			return map[string]string{"bf.enabled": "true"}
		}
	}
	return map[string]string{}
}
