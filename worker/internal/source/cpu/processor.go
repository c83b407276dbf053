package cpu

import (
	"runtime"

	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sys/unix"

	"github.com/holdfast-k8s/holdfast/worker/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

// Processor holds the raw answers of a processor. They are plain values, so any machine can decode any architecture.
type Processor struct {
	arch          string
	info          cpuid.CPUInfo
	hwcap, hwcap2 uint64
	auxvErr       error
	leaf          func(leaf, subleaf uint32) registers // The CPUID instruction, on amd64.
}

type registers struct{ eax, ebx, ecx, edx uint32 }

// Running returns the processor that runs this program. No host root changes it.
func Running() Processor {
	const atHWCAP, atHWCAP2 = 16, 26
	p := Processor{arch: runtime.GOARCH, info: cpuid.CPU, leaf: queryLeaf}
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

// query returns zeros for a basic leaf that the processor lacks, where the instruction would return another leaf.
func (p Processor) query(leaf, subleaf uint32) registers {
	if leaf > p.leaf(0, 0).eax {
		return registers{}
	}
	return p.leaf(leaf, subleaf)
}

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
