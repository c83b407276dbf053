package cpu

import (
	"strconv"
	"strings"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

// readTopology describes the CPUs that are online. The others have no topology files.
func readTopology(host hostfs.Probe) map[string]string {
	sockets, cores := map[string]bool{}, map[string]bool{}
	threads, multithreading := 0, false
	for cpu := range host.Subdirs(devicesDir) {
		siblings, hasSiblings := cpu.Value("topology/thread_siblings_list")
		socket, hasSocket := cpu.Value("topology/physical_package_id")
		if !hasSiblings || !hasSocket {
			continue
		}
		threads++
		sockets[socket], cores[siblings] = true, true
		multithreading = multithreading || strings.ContainsAny(siblings, ",-")
	}
	if threads == 0 {
		return map[string]string{}
	}
	return map[string]string{
		"hardware_multithreading": strconv.FormatBool(multithreading),
		"socket_count":            strconv.Itoa(len(sockets)),
		"core_count":              strconv.Itoa(len(cores)),
		"thread_count":            strconv.Itoa(threads),
	}
}

// readHybrid lists the CPUs of each kind, on a processor with both efficiency and performance cores.
func readHybrid(host hostfs.Probe) map[string]string {
	kinds := map[string]string{}
	for _, kind := range []string{"cpu_atom", "cpu_core"} {
		if cpus, found := host.Value("/sys/devices/" + kind + "/cpus"); found {
			kinds[kind] = cpus
		}
	}
	return kinds
}

func labelHybrid(value source.Value) map[string]string {
	labels := map[string]string{}
	for kind := range value.Attributes {
		labels[kind] = "true"
	}
	return labels
}

func readCoprocessor(host hostfs.Probe) map[string]string {
	coprocessors := map[string]string{}
	setIf(coprocessors, "nx_gzip", host.Exists("/sys/devices/vio/ibm,compression-v1/nx_gzip_caps"))
	return coprocessors
}
