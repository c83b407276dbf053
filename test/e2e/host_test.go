package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const (
	prefix      = "feature.node.kubernetes.io/"
	gpuLabel    = prefix + "pci-0302_10de.present"
	kernelLabel = prefix + "kernel-version.major"
	gpuAddress  = "0000:01:00.0"
	firstBoot   = "11111111-1111-4111-8111-111111111111"
	secondBoot  = "22222222-2222-4222-8222-222222222222"
)

// host is a host root that a test can change under a worker.
type host struct {
	e    *cluster.Env
	root string
}

// newHost returns a machine with one GPU, in its first boot.
func newHost(t testing.TB, e *cluster.Env) host {
	h := host{e, t.TempDir()}
	h.write("proc/sys/kernel/osrelease", "6.1.0-18-amd64\n")
	h.write("proc/sys/kernel/random/boot_id", firstBoot+"\n")
	h.write("etc/os-release", "ID=debian\nVERSION_ID=12\n")
	h.plug(gpuAddress, "0302", "10de")
	return h
}

func (h host) path(name string) string { return filepath.Join(h.root, name) }

func (h host) write(name, content string) {
	h.e.Must(os.MkdirAll(filepath.Dir(h.path(name)), 0o750))
	h.e.Must(os.WriteFile(h.path(name), []byte(content), 0o600))
}

func (h host) remove(name string) { h.e.Must(os.RemoveAll(h.path(name))) }

func (h host) plug(address, class, vendor string) {
	device := "sys/devices/pci0000:00/" + address
	for name, value := range map[string]string{
		"class": class + "00", "vendor": vendor, "device": "20b0", "subsystem_vendor": vendor, "subsystem_device": "134f", "revision": "a1",
	} {
		h.write(device+"/"+name, "0x"+value+"\n")
	}
	h.write(device+"/modalias", "pci:v0000"+vendor+"d000020B0sv0000"+vendor+"sd0000134Fbc"+class[:2]+"sc"+class[2:]+"i00\n")
	h.e.Must(os.MkdirAll(h.path("sys/bus/pci/devices"), 0o750))
	h.e.Must(os.Symlink("../../../devices/pci0000:00/"+address, h.path("sys/bus/pci/devices/"+address)))
}

func (h host) unplugGPU() { h.remove("sys/bus/pci/devices/" + gpuAddress) }

// worker returns the command of a worker on this host that makes a pass every second.
func (h host) worker(as *cluster.Identity, env []string, args ...string) cluster.Command {
	return cluster.Command{
		Args: append([]string{"worker", "-host-root", h.root, "-options", "core: {sleepInterval: 1s}"}, args...),
		As:   as, Env: env,
	}
}

func onNode(name string) []string { return []string{"NODE_NAME=" + name} }
