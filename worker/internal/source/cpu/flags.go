package cpu

import (
	"fmt"
	"strconv"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

// The names of the bits of the kernel's HWCAP words: from bit 0 up, but on ppc64le from bit 31 down. "-" is a gap.
const (
	arm64HWCAP = `FP ASIMD EVTSTRM AES PMULL SHA1 SHA2 CRC32 ATOMICS FPHP ASIMDHP CPUID ASIMDRDM JSCVT FCMA LRCPC
		DCPOP SHA3 SM3 SM4 ASIMDDP SHA512 SVE ASIMDFHM DIT USCAT ILRCPC FLAGM SSBS SB PACA PACG`
	arm64HWCAP2 = `DCPODP SVE2 SVEAES SVEPMULL SVEBITPERM SVESHA3 SVESM4 FLAGM2 FRINT SVEI8MM SVEF32MM SVEF64MM SVEBF16
		I8MM BF16 DGH RNG BTI MTE ECV AFP RPRES MTE3 SME SMEI16I64 SMEF64F64 SMEI8I32 SMEF16F32 SMEB16F32 SMEF32F32
		SMEFA64 WFXT EBF16 SVEEBF16`
	armHWCAP = `SWP HALF THUMB 26BIT FASTMUL FPA VFP EDSP JAVA IWMMXT CRUNCH THUMBEE NEON VFPv3 VFPv3D16 TLS
		VFPv4 IDIVA IDIVT VFPD32 LPAE EVTSTRM`
	armHWCAP2 = `AES PMULL SHA1 SHA2 CRC32`
	ppcHWCAP  = `PPC32 PPC64 PPC601 ALTIVEC FPU MMU 4xxMAC UCACHE SPE EFPFLOAT EFPDOUBLE NOTB POWER4 POWER5 POWER5+ CELLBE
		BOOKE SMT IC_SNOOP ARCH_2_05 PA6T DFP POWER6X ARCH_2_06 VSX ARCHPMU - - - - TRUE_LE PPCLE`
	ppcHWCAP2 = `ARCH_2_07 HTM DSCR EBB ISEL TAR VCRYPTO HTM-NOSC ARCH_3_00 IEEE128 DARN SCV HTM-NO-SUSPEND ARCH_3_1 MMA`
	s390HWCAP = `ESAN3 ZARCH STFLE MSA LDISP EIMM DFP EDAT ETF3EH HIGHGPRS TE VX VXD VXE GS VXE2 VXP SORT DFLT VXP2
		NNPA PCIMIO SIE`
	riscvHWCAP = `A B C D - F - H I - - - M - - - Q - - - - V`
)

func (p Processor) readFlags(hostfs.FS) (source.Value, error) {
	if p.arch == "amd64" {
		return p.x86Flags(), nil
	}
	if p.auxvErr != nil {
		return source.Value{}, fmt.Errorf("reading the auxiliary vector: %w", p.auxvErr)
	}
	flags := map[string]nfd.Nil{}
	add := func(word uint64, names string, first, step int) {
		for i, name := range strings.Fields(names) {
			if name != "-" && word>>(first+i*step)&1 == 1 {
				flags[name] = nfd.Nil{}
			}
		}
	}
	switch p.arch {
	case "arm64":
		add(p.hwcap, arm64HWCAP, 0, 1)
		add(p.hwcap2, arm64HWCAP2, 0, 1)
	case "arm":
		add(p.hwcap, armHWCAP, 0, 1)
		add(p.hwcap2, armHWCAP2, 0, 1)
	case "ppc64le":
		add(p.hwcap, ppcHWCAP, 31, -1)
		add(p.hwcap2, ppcHWCAP2, 31, -1)
	case "s390x":
		add(p.hwcap, s390HWCAP, 0, 1)
	case "riscv64":
		add(p.hwcap, riscvHWCAP, 0, 1)
	}
	return source.Value{Flags: flags}, nil
}

func (p Processor) x86Flags() source.Value {
	value := source.Value{Flags: map[string]nfd.Nil{}, Attributes: map[string]string{}}
	for _, flag := range p.info.FeatureSet() {
		value.Flags[flag] = nfd.Nil{}
	}
	for level := range p.info.X64Level() {
		value.Flags["X86_64_V"+strconv.Itoa(level+1)] = nfd.Nil{}
	}
	if p.info.AVX10Level != 0 {
		value.Attributes["AVX10_VERSION"] = strconv.Itoa(int(p.info.AVX10Level))
	}
	return value
}
