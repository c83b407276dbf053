package cpu

import (
	"runtime"

	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sys/unix"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

// Processor holds the raw answers of a processor. They are plain values, so any machine can decode any architecture.
type Processor struct {
	arch          string
	info          cpuid.CPUInfo
	hwcap, hwcap2 uint64
	auxvErr       error
	leaves        map[[2]uint32]registers // Answers of the CPUID instruction by leaf and subleaf, on amd64.
}

type registers struct{ eax, ebx, ecx, edx uint32 }

// Running returns the processor that runs this program. No host root changes it.
func Running() Processor {
	const atHWCAP, atHWCAP2 = 16, 26
	p := Processor{arch: runtime.GOARCH, info: cpuid.CPU, leaves: recordLeaves(queryLeaf)}
	auxv, err := unix.Auxv()
	p.auxvErr = err
	for _, entry := range auxv {
		switch entry[0] {
		case atHWCAP:
			p.hwcap = uint64(entry[1])
		case atHWCAP2:
			p.hwcap2 = uint64(entry[1])
		}
	}
	return p
}

// recordLeaves asks once, because each CPUID instruction in a virtual machine is a trip to the hypervisor.
func recordLeaves(instruction func(leaf, subleaf uint32) registers) map[[2]uint32]registers {
	leaves, highest := map[[2]uint32]registers{}, instruction(0, 0).eax
	for _, leaf := range [][2]uint32{{1, 0}, {7, 0}, {0xf, 0}, {0xf, 1}, {0x10, 0}, {0x16, 0}} {
		if leaf[0] <= highest { // Past that, the instruction answers with another leaf.
			leaves[leaf] = instruction(leaf[0], leaf[1])
		}
	}
	return leaves
}

// query returns a leaf that recordLeaves knows, or zeros if the processor lacks it.
func (p Processor) query(leaf, subleaf uint32) registers { return p.leaves[[2]uint32{leaf, subleaf}] }

// only makes a feature that is empty on every other architecture.
func (p Processor) only(arch string, read func(hostfs.Probe) map[string]string) func(hostfs.FS) (source.Value, error) {
	if p.arch != arch {
		read = func(hostfs.Probe) map[string]string { return map[string]string{} }
	}
	return source.Attributes(read)
}

func bit(register uint32, n int) bool { return register>>n&1 == 1 }

// setIf gives an element that is "true" or left out.
func setIf(attributes map[string]string, name string, condition bool) {
	if condition {
		attributes[name] = "true"
	}
}
