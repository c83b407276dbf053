package cpu

import (
	"maps"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/cpuid/v2"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/internal/hosttest"
	"github.com/holdfast-k8s/holdfast/worker/internal/detecttest"
)

type files = hosttest.Files

const cpus, sysCPU = "sys/bus/cpu/devices/", "sys/devices/system/cpu/"

func xeon() Processor {
	info := cpuid.CPUInfo{
		VendorID: cpuid.Intel, BrandName: "Xeon Gold", AVX10Level: 2, HypervisorVendorID: cpuid.KVM,
		SGX: cpuid.SGXSupport{Available: true, EPCSections: []cpuid.SGXEPCSection{{EPCSize: 4096}, {EPCSize: 8192}}},
	}
	info.Enable(cpuid.CMOV, cpuid.CMPXCHG8, cpuid.X87, cpuid.FXSR, cpuid.MMX, cpuid.SSE, cpuid.SSE2, cpuid.SYSCALL, cpuid.HYPERVISOR)
	leaves := map[[2]uint32]registers{
		{0, 0}: {eax: 0x16}, {1, 0}: {eax: 0x806f8}, {7, 0}: {ebx: 1<<12 | 1<<15}, {0xf, 0}: {edx: 2}, {0xf, 1}: {edx: 3},
		{0x10, 0}: {ebx: 0b1010}, {0x16, 0}: {eax: 2100},
	}
	return Processor{arch: "amd64", info: info, leaves: recordLeaves(func(leaf, subleaf uint32) registers {
		return leaves[[2]uint32{leaf, subleaf}]
	})}
}

func pairs(attributes map[string]string) string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		list = append(list, name+"="+attributes[name])
	}
	return strings.Join(list, " ")
}

func TestFlags(t *testing.T) {
	for want, p := range map[string]Processor{
		"CMOV CMPXCHG8 FXSR HYPERVISOR MMX SSE SSE2 SYSCALL X86_64_V1 X87": xeon(),
		"CPUID DCPODP FP PACG SME SVE SVEEBF16":                            {arch: "arm64", hwcap: 1 | 1<<11 | 1<<22 | 1<<31 | 1<<40, hwcap2: 1 | 1<<23 | 1<<33},
		"CRC32 EVTSTRM NEON SWP":                                           {arch: "arm", hwcap: 1 | 1<<12 | 1<<21, hwcap2: 1 << 4},
		"ARCHPMU ARCH_2_07 MMA PPC32 PPCLE TRUE_LE VSX":                    {arch: "ppc64le", hwcap: 1<<31 | 0xff, hwcap2: 1<<31 | 1<<17},
		"ESAN3 SIE VX":  {arch: "s390x", hwcap: 1 | 1<<11 | 1<<22},
		"A C D F I M V": {arch: "riscv64", hwcap: 0x20112d},
	} {
		value, err := p.readFlags(hostfs.FS{})
		if got := strings.Join(slices.Sorted(maps.Keys(value.Flags)), " "); got != want || err != nil || (value.Attributes != nil) != (p.arch == "amd64") {
			t.Errorf("%s: got %s, %v; want %s", p.arch, got, err, want)
		}
	}
}

func TestAttributes(t *testing.T) {
	old := xeon()
	old.leaves = recordLeaves(func(leaf, _ uint32) registers { return registers{eax: 5 + leaf, ebx: 0xffff, edx: 0xffff} })
	pstate := func(governor string) files {
		return files{
			sysCPU + "intel_pstate/status": "active\n", sysCPU + "intel_pstate/no_turbo": "0\n", sysCPU + "cpufreq/boost": "1",
			sysCPU + "cpufreq/policy0/affected_cpus": "0", sysCPU + "cpufreq/policy0/scaling_governor": "powersave",
			sysCPU + "cpufreq/policy1/affected_cpus": "\n", sysCPU + "cpufreq/policy1/scaling_governor": "offline",
			sysCPU + "cpufreq/policy2/affected_cpus": "2", sysCPU + "cpufreq/policy2/scaling_governor": governor,
		}
	}
	const idle, cstate = sysCPU + "cpuidle/current_driver", "sys/module/intel_idle/parameters/max_cstate"
	const rdt = "RDTCMT=true RDTL3CA=true RDTL3CA_NUM_CLOSID=15 RDTMBA=true RDTMON=true"
	for _, test := range []struct {
		feature string
		p       Processor
		files   files
		want    string
	}{
		{"model", xeon(), nil, "family=6 hypervisor=kvm id=143 name=Xeon Gold vendor_id=Intel"},
		{
			"model", Processor{arch: "arm64", info: cpuid.CPUInfo{VendorID: cpuid.ARM, Family: 0x3f, Model: 0xd0c1}}, nil,
			"family=63 hypervisor=none id=53441 vendor_id=ARM",
		},
		{
			"model", Processor{arch: "ppc64le"}, files{"proc/cpuinfo": "processor\t: 0\ncpu\t\t: POWER9\n"},
			"family=0 hypervisor=none id=0 name=POWER9 vendor_id=VendorUnknown",
		},
		{"model", Processor{arch: "s390x"}, files{
			"proc/cpuinfo": "vendor_id : IBM/S390\nidentification : 0\nidentification : 2B8E08\nidentification : 1\nmachine : 8561\n",
			"proc/sysinfo": "Type: 8561\nVM00 Control Program: z/VM    7.2.0\n",
		}, "family=2B8E08 hypervisor=z_VM_7.2.0 id=8561 vendor_id=IBM_S390"},
		{"cstate", xeon(), files{idle: "intel_idle\n", cstate: "0\n"}, "enabled=false"},
		{"cstate", xeon(), files{idle: "acpi_idle\n"}, ""},
		{"cstate", xeon(), files{idle: "intel_idle\n"}, "absent"},
		{"cstate", xeon(), files{idle: "intel_idle\n", cstate: "x"}, "unknown"},
		{"cstate", Processor{arch: "arm"}, files{idle: "intel_idle\n", cstate: "9"}, ""},
		{"pstate", xeon(), pstate("powersave"), "scaling_governor=powersave status=active turbo=true"},
		{"pstate", xeon(), pstate("performance"), "status=active turbo=true"},
		{"pstate", xeon(), pstate(hosttest.Broken), "unknown"},
		{"pstate", xeon(), files{sysCPU + "intel_pstate/status": "off"}, ""},
		{"rdt", xeon(), files{"sys/fs/resctrl/info/L3/num_closids": "16\n"}, rdt},
		{"rdt", xeon(), files{"proc/self/mounts": "resctrl /mnt resctrl rw 0 0\n", "mnt/info/L3/num_closids": "16"}, rdt},
		{"rdt", old, nil, ""},
		{"sst", xeon(), files{cpus + "cpu0/": "", cpus + "cpu1/cpufreq/base_frequency": "2700000\n"}, "bf.enabled=true"},
		{"sst", xeon(), files{cpus + "cpu1/cpufreq/base_frequency": "2100999\n"}, ""},
		{"security", xeon(), files{
			"sys/module/kvm_intel/parameters/tdx": "N\n", "sys/module/kvm_amd/parameters/sev": "1\n",
			"sys/module/kvm_amd/parameters/sev_es": "Y\n", "sys/fs/cgroup/misc/misc.capacity": "sev_es 9\nsev 500\ntdx 1\n",
		}, "sev.asids=500 sev.enabled=true sev.encrypted_state_ids=9 sev.es.enabled=true sgx.enabled=true sgx.epc=12288"},
		{"security", Processor{arch: "s390x"}, files{"sys/firmware/uv/prot_virt_host": "1\n"}, "se.enabled=true"},
		{"coprocessor", Processor{arch: "ppc64le"}, files{"sys/devices/vio/ibm,compression-v1/nx_gzip_caps/": ""}, "nx_gzip=true"},
		{"topology", xeon(), files{
			cpus + "cpu0/online":                        "0",
			cpus + "cpu1/topology/thread_siblings_list": "1-2", cpus + "cpu1/topology/physical_package_id": "0",
			cpus + "cpu2/topology/thread_siblings_list": "1-2", cpus + "cpu2/topology/physical_package_id": "0",
			cpus + "cpu3/topology/thread_siblings_list": "3", cpus + "cpu3/topology/physical_package_id": "1",
		}, "core_count=2 hardware_multithreading=true socket_count=2 thread_count=3"},
		{"topology", xeon(), files{cpus + "cpu0/topology/thread_siblings_list": hosttest.Broken}, "unknown"},
	} {
		result := detecttest.Detector(t, hosttest.New(t, test.files), New(DefaultConfig(), test.p)).Pass(t.Context())
		set, present := result.Spec.Features.Attributes["cpu."+test.feature]
		got := pairs(set.Elements)
		if len(detecttest.Faults(result)) > 0 {
			got += "unknown"
		} else if !present {
			got = "absent"
		}
		if got != test.want {
			t.Errorf("%s on %s with %v:\n got %s\nwant %s", test.feature, test.p.arch, test.files, got, test.want)
		}
	}
}

func TestHypervisorNames(t *testing.T) {
	for name, want := range map[string]string{"": "unknown", "Acme (v2)": "Acme_v2_"} {
		info := cpuid.CPUInfo{HypervisorVendorString: name}
		bare := x86Hypervisor(info)
		info.Enable(cpuid.HYPERVISOR)
		if got := x86Hypervisor(info); got != want || bare != "none" {
			t.Errorf("%q gives %q, and %q without the flag", name, got, bare)
		}
	}
}

func TestLabels(t *testing.T) {
	cfg := DefaultConfig()
	root := hosttest.New(t, files{"sys/devices/cpu_atom/cpus": "4-7\n", "sys/devices/cpu_core/cpus": "0-3\n"})
	want := map[string]string{
		"cpu-cpuid.CMPXCHG8": "true", "cpu-cpuid.FXSR": "true", "cpu-cpuid.HYPERVISOR": "true", "cpu-cpuid.X87": "true",
		"cpu-cpuid.X86_64_V1": "true", "cpu-cpuid.AVX10_VERSION": "2", "cpu-cpu_atom": "true", "cpu-cpu_core": "true",
		"cpu-model.family": "6", "cpu-model.id": "143", "cpu-model.vendor_id": "Intel", "cpu-model.hypervisor": "kvm",
		"cpu-security.sgx.enabled": "true", "cpu-cpuid.SYSCALL": "true",
	}
	if diff := cmp.Diff(want, detecttest.Labels(detecttest.Detector(t, root, New(cfg, xeon())).Pass(t.Context()))); diff != "" {
		t.Error(diff)
	}
	cfg.CPUID.AttributeWhitelist = []string{"SSE"}
	if got := pairs(cfg.CPUID.labels(xeon().x86Flags())); got != "cpuid.AVX10_VERSION=2 cpuid.SSE=true" {
		t.Errorf("with a whitelist: %s", got)
	}
}

func TestRawLeavesAgreeWithTheLibrary(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("needs the CPUID instruction")
	}
	p := Running()
	if got := p.identify(hostfs.Probe{}); got.family != p.info.Family || got.model != p.info.Model {
		t.Errorf("got %+v, want family %d and model %d", got, p.info.Family, p.info.Model)
	}
	if got := int(p.query(1, 0).eax & 0xf); got != p.info.Stepping || bit(p.query(7, 0).ebx, 19) != p.info.Has(cpuid.ADX) {
		t.Errorf("stepping is %d, want %d; leaf 7 is %+v", got, p.info.Stepping, p.query(7, 0))
	}
}
