package worker

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/ktesting"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/internal/hosttest"
	"github.com/holdfast-k8s/holdfast/worker/internal/detecttest"
)

// flatFeatures has an entry for each feature, element and attribute of an instance.
func flatFeatures(features nfd.Features) map[string]any {
	flat := map[string]any{}
	for name, set := range features.Flags {
		flat[name] = set.Elements
	}
	for name, set := range features.Attributes {
		flat[name+" attributes"] = true
		for element, value := range set.Elements {
			flat[name+" "+element] = value
		}
	}
	for name, set := range features.Instances {
		flat[name] = len(set.Elements)
		for i, instance := range set.Elements {
			for attribute, value := range instance.Attributes {
				flat[name+" "+strconv.Itoa(i)+" "+attribute] = value
			}
		}
	}
	return flat
}

func TestCapturedHostsGiveWhatNFDGives(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("NFD's answers were recorded on amd64")
	}
	// Labels that NFD wrongly leaves out, and those of the running processor.
	extra := regexp.MustCompile(`/(cpu-(cpuid|model|security|power|hardware_multithreading)|kernel-version\.|system-os_release\.VERSION_ID\.)`)
	for _, name := range []string{
		"arm64-board", "cloud-vm", "gpu-server", "hybrid-laptop", "nvdimm-server", "offline-cpus", "sriov-server",
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Detect(t.Context(), DefaultConfig(), hosttest.Capture(t, name), "node")
			if faults := detecttest.Faults(got); err != nil || len(faults)+len(got.Dropped) > 0 {
				t.Fatalf("error %v, faults %v, dropped %v", err, faults, got.Dropped)
			}
			var want nfd.NodeFeatureSpec
			text, _ := os.ReadFile(hosttest.CaptureFile(t, name+".expected.json"))
			if err := json.Unmarshal(text, &want); err != nil {
				t.Fatal(err)
			}
			features := flatFeatures(got.Spec.Features)
			for key, value := range flatFeatures(want.Features) {
				if !cmp.Equal(value, features[key]) {
					t.Errorf("%s is %v, want %v", key, features[key], value)
				}
			}
			maps.DeleteFunc(got.Spec.Labels, func(key, _ string) bool { return want.Labels[key] == "" && extra.MatchString(key) })
			if diff := cmp.Diff(want.Labels, got.Spec.Labels); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestEveryDistributionGetsItsLabels(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(hosttest.Capture(t, "os-release"), "*"))
	if len(files) == 0 {
		t.Fatal("the archive is empty")
	}
	cfg := DefaultConfig()
	cfg.Core.FeatureSources = []string{"system"}
	for _, file := range files {
		text, _ := os.ReadFile(file)
		got, err := Detect(t.Context(), cfg, hosttest.New(t, hosttest.Files{"etc/os-release": string(text)}), "")
		labels := detecttest.Labels(got)
		if err != nil || len(got.Dropped) > 0 || labels["system-os_release.ID"] == "" ||
			strings.Contains(string(text), "\nVERSION_ID=") && labels["system-os_release.VERSION_ID.major"] == "" {
			t.Errorf("%s: error %v, labels %v, dropped %v", filepath.Base(file), err, labels, got.Dropped)
		}
	}
}

func TestConfigReachesTheSources(t *testing.T) {
	cfg := DefaultConfig()
	warnings, err := config.Load(&cfg, config.Sources{Options: `
core: {featureSources: [all, -cpu, -memory, -local], labelSources: [kernel, pci], labelWhiteList: ^(pci|kernel-config), noPublishFeatures: [kernel.*]}
sources:
  cpu: {cpuid: {attributeWhitelist: [AVX], attributeBlacklist: []}}
  kernel: {kconfigFile: /my/config, configOpts: [HZ]}
  pci: {deviceClassWhitelist: [0200], deviceLabelFields: [device]}`})
	if err != nil || len(warnings) > 0 {
		t.Fatal(err, warnings)
	}
	got, err := Detect(t.Context(), cfg, hosttest.New(t, hosttest.Files{
		"my/config": "CONFIG_HZ=250\n", "etc/os-release": "ID=x", "proc/sys/kernel/osrelease": "6.1",
		"sys/bus/pci/devices/0000:00:01.0/modalias": "pci:v00008086d00001521sv00008086sd00000001bc02sc00i00\n",
	}), "node")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]string{"kernel-config.HZ": "250", "pci-1521.present": "true"}, detecttest.Labels(got)); diff != "" {
		t.Error(diff)
	}
	published := slices.Sorted(maps.Keys(got.Spec.Features.Attributes))
	if diff := cmp.Diff([]string{"system.name", "system.osrelease"}, published); diff != "" {
		t.Error(diff)
	}
}

func TestConfigReachesTheDeviceSourcesAndFake(t *testing.T) {
	cfg := DefaultConfig()
	warnings, err := config.Load(&cfg, config.Sources{Options: `
core: {featureSources: [usb, network], labelSources: [usb, network, fake]}
sources:
  usb: {deviceClassWhitelist: [03, 0e], deviceLabelFields: [serial, class]}
  network: {excludePodInterfaces: false, excludeInterfaces: [eth*], includeInterfaces: [eth1]}
  fake: {labels: {fakefeature1: no, mine: 1}}`})
	if err != nil || len(warnings) > 0 {
		t.Fatal(err, warnings)
	}
	const camera, net = "sys/bus/usb/devices/1-1/", "sys/class/net/"
	got, err := Detect(t.Context(), cfg, hosttest.New(t, hosttest.Files{
		camera + "idProduct": "0825", camera + "bDeviceClass": "0e", camera + "serial": "A1",
		net + "eth0/device/sriov_numvfs": "4", net + "eth1/device/sriov_totalvfs": "8",
	}), "node")
	want := map[string]string{
		"usb-0e_A1.present": "true", "network-sriov.capable": "true",
		"fake-fakefeature1": "no", "fake-fakefeature2": "true", "fake-fakefeature3": "true", "fake-mine": "1",
	}
	if diff := cmp.Diff(want, detecttest.Labels(got)); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAPlainMachineLogsNoErrors(t *testing.T) {
	logger := ktesting.NewLogger(t, ktesting.NewConfig(ktesting.BufferLogs(true)))
	// It has no DMI, cpufreq, SELinux, swap, modules, kernel config or bus of any kind.
	root := hosttest.New(t, hosttest.Files{"proc/sys/kernel/osrelease": "6.6.31+rpt-rpi", "etc/os-release": "ID=debian"})
	got, err := Detect(klog.NewContext(t.Context(), logger), DefaultConfig(), root, "node")
	if faults := detecttest.Faults(got); err != nil || len(faults)+len(got.Dropped)+len(got.Warnings) > 0 {
		t.Errorf("error %v, faults %v, dropped %v, warnings %v", err, faults, got.Dropped, got.Warnings)
	}
	for _, entry := range logger.GetSink().(ktesting.Underlier).GetBuffer().Data() {
		if entry.Type == ktesting.LogError {
			t.Errorf("logged %+v", entry)
		}
	}
}

func TestRDMADevicesOfAnyVendorCount(t *testing.T) {
	got, err := Detect(t.Context(), DefaultConfig(), hosttest.New(t, hosttest.Files{"sys/class/infiniband/irdma0/node_type": "1: CA"}), "node")
	if err != nil || got.Spec.Labels[nfd.FeatureLabelNs+"/rdma.capable"]+got.Spec.Labels["rdma.capable"] != "true" {
		t.Error(err, got.Spec.Labels)
	}
}

func TestDeprecatedSourcesReplaceLabelSources(t *testing.T) {
	cfg := DefaultConfig()
	cfg.Core.Sources = []string{"system"}
	got, err := Detect(t.Context(), cfg, hosttest.New(t, hosttest.Files{"etc/os-release": "ID=x"}), "node")
	if diff := cmp.Diff(map[string]string{"system-os_release.ID": "x"}, detecttest.Labels(got)); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestARootWithoutMountsIsUnknownNotEmpty(t *testing.T) {
	got, err := Detect(t.Context(), DefaultConfig(), t.TempDir(), "node")
	if err != nil {
		t.Fatal(err)
	}
	for _, feature := range []string{
		"cpu.topology", "cpu.hybrid", "kernel.version", "kernel.config", "kernel.loadedmodule", "kernel.enabledmodule",
		"kernel.selinux", "kernel.kvm", "pci.device", "system.osrelease", "system.dmiid", "system.cgroup",
		"memory.numa", "memory.swap", "memory.hugepages", "memory.nv", "memory.total", "network.device", "network.virtual",
		"network.rdma", "storage.block", "usb.device",
	} {
		if cause := got.Provenance.Unknown[feature]; !strings.Contains(cause, "host mount is missing") {
			t.Errorf("%s: cause is %q", feature, cause)
		}
	}
}

func BenchmarkPass(b *testing.B) {
	for _, name := range []string{"gpu-server", "nvdimm-server"} {
		root := hosttest.Capture(b, name)
		b.Run(name+"/first", func(b *testing.B) {
			for b.Loop() {
				if _, err := Detect(b.Context(), DefaultConfig(), root, "node"); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(name+"/repeated", func(b *testing.B) {
			detector, err := newDetector(DefaultConfig(), root, "node")
			if err != nil {
				b.Fatal(err)
			}
			detector.Pass(b.Context())
			for b.Loop() {
				detector.Pass(b.Context())
			}
		})
	}
}
