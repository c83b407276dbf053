package child

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"
)

// Go never ends the main thread, so keep the goroutines of the tests off it.
func init() { runtime.LockOSThread() } //nolint:gochecknoinits // Only init runs on the main thread for certain.

func TestChildOutlivesTheThreadThatAskedForIt(t *testing.T) {
	cmd := exec.Command("cat")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	var process *Process
	var err error
	thread := make(chan int)
	go func() {
		runtime.LockOSThread() // Never unlocked, so the thread ends with the goroutine.
		process, err = Start(cmd)
		thread <- syscall.Gettid()
	}()
	task := fmt.Sprint("/proc/self/task/", <-thread)
	if err != nil {
		t.Fatal(err)
	}
	defer process.Kill()
	for _, err := os.Stat(task); err == nil; _, err = os.Stat(task) {
		time.Sleep(time.Millisecond)
	}

	fmt.Fprintln(in, "alive")
	if line, err := bufio.NewReader(out).ReadString('\n'); line != "alive\n" {
		t.Errorf("the child answered %q, %v", line, err)
	}
}
