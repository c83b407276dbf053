package notice

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/holdfast-k8s/holdfast/internal/hotplugtest"
)

func uevent(action, subsystem string) string {
	return action + "@/devices/x\x00ACTION=" + action + "\x00DEVPATH=/devices/x\x00SUBSYSTEM=" + subsystem + "\x00SEQNUM=1\x00"
}

func TestConcernsHardware(t *testing.T) {
	want := map[string]bool{
		"": false, "add@/x": false, uevent("move", "pci"): false, "libudev\x00SUBSYSTEM=pci\x00": false,
		uevent("add", "net"): false, uevent("remove", "queues"): false, uevent("add", "pci_bus"): false,
		uevent("offline", "cpu"): true, uevent("online", "memory"): true,
	}
	for action := range strings.FieldsSeq("add remove bind unbind change") {
		for subsystem := range strings.FieldsSeq("pci usb block nd cpu memory infiniband") {
			want[uevent(action, subsystem)] = true
		}
	}
	for message, want := range want {
		if got := concernsHardware(message); got != want {
			t.Errorf("%q: got %t", message, got)
		}
	}
}

func TestJudgeReceipt(t *testing.T) {
	for name, tc := range map[string]struct {
		from           unix.Sockaddr
		err            error
		matters, fails bool
	}{
		"kernel":      {from: &unix.SockaddrNetlink{Groups: 1}, matters: true},
		"process":     {from: &unix.SockaddrNetlink{Groups: 1, Pid: 7}},
		"other group": {from: &unix.SockaddrNetlink{Groups: 2}},
		"no sender":   {},
		"overrun":     {err: unix.ENOBUFS, matters: true},
		"empty":       {err: unix.EAGAIN},
		"broken":      {err: unix.EBADF, fails: true},
	} {
		matters, err := judgeReceipt([]byte(uevent("add", "pci")), tc.from, tc.err)
		if matters != tc.matters || (err != nil) != tc.fails {
			t.Errorf("%s: got %t, %v", name, matters, err)
		}
	}
}

func TestRealUevents(t *testing.T) {
	c := make(calls, 100)
	must(t, WatchDevices(t.Context(), func() { c <- struct{}{} }))
	var device string
	t.Run("plugged", func(t *testing.T) {
		device = "/sys/block/" + hotplugtest.PlugBlockDevice(t)
		c.await(t, "add")
		if err := os.WriteFile(device+"/uevent", []byte("change"), 0); err != nil {
			t.Skipf("cannot ask for a change event: %v", err)
		}
		c.await(t, "change")
	})
	if device == "" {
		t.Skip("no loop device could be created")
	}
	c.await(t, "remove")
}

func FuzzConcernsHardware(f *testing.F) {
	f.Add(uevent("add", "pci"))
	f.Add(uevent("add", "net"))
	f.Fuzz(func(t *testing.T, message string) {
		if concernsHardware(message) && (!strings.Contains(message, "\x00SUBSYSTEM=") || !strings.Contains(message, "@")) {
			t.Errorf("accepted %q", message)
		}
	})
}
