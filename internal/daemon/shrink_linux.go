package daemon

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"golang.org/x/sys/unix"
)

// Shrink gives back what only start-up needed: free heap, and the pages of the binary that initialisation brought in.
// One binary holds every program, and the kernel maps far more of it than a worker runs. It maps again what is used.
func Shrink() {
	debug.FreeOSMemory()
	binary, _ := os.Executable()
	mappings, _ := os.ReadFile("/proc/self/maps") // Without these, nothing is given back, and nothing breaks.
	for line := range strings.Lines(string(mappings)) {
		var start, end uintptr
		var mode string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode); err != nil || !strings.HasSuffix(line, " "+binary+"\n") {
			continue
		}
		// Only code is certain to equal the file. A loader may have written to data before it made that read-only.
		if mode == "r-xp" {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
