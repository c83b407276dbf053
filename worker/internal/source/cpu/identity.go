package cpu

import (
	"fmt"
	"strconv"

	"github.com/klauspost/cpuid/v2"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
)

type identity struct {
	vendor        cpuid.Vendor
	family, model int
}

// identify gives zeros on other architectures, where any other answer would change labels that people select on.
func (p Processor) identify(host hostfs.Probe) identity {
	switch p.arch {
	case "amd64":
		family, model := decodeSignature(p.query(1, 0).eax)
		return identity{p.info.VendorID, family, model}
	case "arm64":
		// The library describes the core on which the program happened to start, and a processor may have several kinds.
		if midr, found := firstMIDR(host); found {
			return decodeMIDR(midr)
		}
		return identity{p.info.VendorID, p.info.Family, p.info.Model}
	}
	return identity{}
}

func decodeSignature(eax uint32) (family, model int) {
	family, model = int(eax>>8&0xf), int(eax>>4&0xf)
	if family == 6 || family == 15 {
		model += int(eax>>16&0xf) << 4
	}
	if family == 15 {
		family += int(eax >> 20 & 0xff)
	}
	return family, model
}

// firstMIDR returns the main ID register of the first CPU that is online.
func firstMIDR(host hostfs.Probe) (uint64, bool) {
	for cpu := range host.Subdirs(devicesDir) {
		if text, found := cpu.Value("regs/identification/midr_el1"); found {
			midr, err := strconv.ParseUint(text, 0, 64)
			if err != nil {
				return 0, host.Found(fmt.Errorf("midr_el1 in %s holds %.40q, which is no number", devicesDir, text))
			}
			return midr, true
		}
	}
	return 0, false
}

func decodeMIDR(midr uint64) identity {
	implementers := map[uint64]cpuid.Vendor{
		0x41: cpuid.ARM, 0x42: cpuid.Broadcom, 0x43: cpuid.Cavium, 0x44: cpuid.DEC, 0x46: cpuid.Fujitsu,
		0x49: cpuid.Infineon, 0x4d: cpuid.Motorola, 0x4e: cpuid.NVIDIA, 0x50: cpuid.AMCC, 0x51: cpuid.Qualcomm,
		0x56: cpuid.Marvell, 0x69: cpuid.Intel, 0xc0: cpuid.Ampere,
	}
	return identity{implementers[midr>>24&0xff], int(midr >> 16 & 0xff), int(midr & 0xffff)}
}
