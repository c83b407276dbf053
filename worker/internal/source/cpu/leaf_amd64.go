package cpu

// The cpuid library does not hand out the leaves for RDT and the base frequency.
func rawCPUID(leaf, subleaf uint32) (eax, ebx, ecx, edx uint32)

func queryLeaf(leaf, subleaf uint32) registers {
	eax, ebx, ecx, edx := rawCPUID(leaf, subleaf)
	return registers{eax, ebx, ecx, edx}
}
