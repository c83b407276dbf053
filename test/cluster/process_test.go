//go:build linux

package cluster

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// processesUsing returns the live processes whose arguments mention dir.
func processesUsing(dir string) (commands []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if args, _ := os.ReadFile(file); strings.Contains(string(args), dir) {
			commands = append(commands, strings.Split(string(args), "\x00")[0])
		}
	}
	return commands
}

func TestNothingOutlivesAKilledOwner(t *testing.T) {
	e := shared.Use(t)
	temp := t.TempDir()
	owner := e.Start(play("owner", "TMPDIR="+temp))
	owner.WaitForLog("up")
	if running := processesUsing(temp); len(running) != 4 {
		t.Fatalf("the control plane is %v, want four programs", running)
	}
	owner.Signal(syscall.SIGKILL)
	e.wait("the control plane to end", func(context.Context) error {
		if left := processesUsing(temp); len(left) > 0 {
			return fmt.Errorf("%v are left", left)
		}
		return nil
	})

	live, remove, err := newWorkDir(temp)
	e.Must(err)
	defer remove()
	removeAbandoned(temp)
	if dirs, _ := filepath.Glob(filepath.Join(temp, workDirPattern)); len(dirs) != 1 || dirs[0] != live {
		t.Errorf("the directories are %v, want only %s", dirs, live)
	}
}
