package cpu

import (
	"strings"
	"testing"

	"github.com/holdfast-k8s/holdfast/internal/hosttest"
	"github.com/holdfast-k8s/holdfast/worker/internal/detecttest"
)

func TestX86Signatures(t *testing.T) {
	for name, test := range map[string]struct {
		eax           uint32
		family, model int
	}{
		"Skylake-SP": {0x50654, 6, 85}, "Sapphire Rapids": {0x806f8, 6, 143}, "Pentium 4": {0xf41, 15, 4},
		"Rome": {0x830f10, 23, 49}, "Genoa": {0xa10f11, 25, 17}, "no extension for family 5": {0x110543, 5, 4},
	} {
		if family, model := decodeSignature(test.eax); family != test.family || model != test.model {
			t.Errorf("%s: family %d, model %d", name, family, model)
		}
	}
}

func TestArm64ModelIsThatOfTheFirstOnlineCPU(t *testing.T) {
	const register = "/regs/identification/midr_el1"
	for midr, want := range map[string]string{
		"0x00000000413fd0c1": "family=63 hypervisor=none id=53441 vendor_id=ARM",           // Neoverse N1
		"0x00000000c00fac30": "family=15 hypervisor=none id=44080 vendor_id=Ampere",        // AmpereOne
		"0x00000000461f0010": "family=31 hypervisor=none id=16 vendor_id=Fujitsu",          // A64FX
		"0x00000000481fd010": "family=31 hypervisor=none id=53264 vendor_id=VendorUnknown", // Kunpeng 920
		"garbled":            "",
	} {
		root := hosttest.New(t, files{cpus + "cpu0/online": "0", cpus + "cpu1" + register: midr, cpus + "cpu2" + register: "0x410fd034"})
		result := detecttest.Detector(t, root, New(DefaultConfig(), Processor{arch: "arm64"})).Pass(t.Context())
		if got := pairs(result.Spec.Features.Attributes["cpu.model"].Elements); got != want || (len(detecttest.Faults(result)) > 0) != (want == "") {
			t.Errorf("%s gives %q, faults %v", midr, got, detecttest.Faults(result))
		}
	}
}

func FuzzCPUInfo(f *testing.F) {
	f.Add("vendor_id : IBM/S390\nmachine : 8561\nVM00 Control Program: z/VM    7.2.0\n")
	f.Fuzz(func(t *testing.T, text string) {
		model := map[string]string{"family": "0"}
		addS390Model(model, text)
		if notInLabel.MatchString(model["vendor_id"]+s390Hypervisor(text)) || strings.Contains(model["family"]+model["id"], "\n") {
			t.Errorf("model %q, hypervisor %q", model, s390Hypervisor(text))
		}
	})
}
