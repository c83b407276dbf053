package pci

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/holdfast-k8s/holdfast/internal/hosttest"
	"github.com/holdfast-k8s/holdfast/worker/internal/detecttest"
)

type files = hosttest.Files

const (
	gpu = "sys/devices/pci0/0000:01:00.0/"
	nic = "sys/devices/pci0/0000:02:00.0/"
	bus = "sys/bus/pci/devices/"
)

func server(t *testing.T) string {
	return hosttest.New(t, files{
		bus + "0000:01:00.0": "-> ../../../devices/pci0/0000:01:00.0", bus + "0000:02:00.0": "-> ../../../devices/pci0/0000:02:00.0",
		gpu + "modalias": "pci:v000010DEd000020B0sv000010DEsd0000134Fbc03sc02i00\n",
		gpu + "class":    "0x030200\n", gpu + "vendor": "0x10de\n", gpu + "device": "0x20b0\n",
		gpu + "subsystem_vendor": "0x10de\n", gpu + "subsystem_device": "0x134f\n",
		gpu + "numa_node": "1\n", gpu + "driver": "-> ../../../bus/pci/drivers/nvidia", gpu + "sriov_totalvfs": "0\n",
		gpu + "iommu_group": "-> ../../../kernel/iommu_groups/7", "sys/kernel/iommu_groups/7/type": "DMA\n",
		nic + "modalias": "pci:v00008086d00001521sv00008086sd00000001bc02sc00i00\n",
		nic + "class":    "0x020000\n", nic + "vendor": "0x8086\n", nic + "device": "0x1521\n",
		nic + "subsystem_vendor": "0x8086\n", nic + "subsystem_device": "0x0001\n", nic + "numa_node": "-1\n",
	})
}

func TestDevicesAreCompleteWhereverGHWStumbles(t *testing.T) {
	want := []map[string]string{
		{
			"class": "0302", "vendor": "10de", "device": "20b0", "subsystem_vendor": "10de", "subsystem_device": "134f",
			"numa_node": "1", "driver": "nvidia", "sriov_totalvfs": "0", "iommu_group/type": "DMA",
		},
		{"class": "0200", "vendor": "8086", "device": "1521", "subsystem_vendor": "8086", "subsystem_device": "0001"},
	}
	for name, change := range map[string]files{
		"intact":           nil,
		"only modalias":    {nic + "vendor": hosttest.Broken},
		"short modalias":   {nic + "modalias": "pci:"},
		"garbled modalias": {nic + "modalias": strings.Repeat("?", 53)},
		"absolute link":    {bus + "0000:02:00.0": "-> /" + nic},
		"just removed":     {bus + "0000:03:00.0": "-> ../gone"},
	} {
		root := server(t)
		hosttest.Write(t, root, change)
		result := detecttest.Detector(t, root, New(DefaultConfig())).Pass(t.Context())
		var got []map[string]string
		for _, device := range result.Spec.Features.Instances["pci.device"].Elements {
			got = append(got, device.Attributes)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %v\n%s", name, detecttest.Faults(result), diff)
		}
	}
}

func TestOnlyRemovalTakesTheLabel(t *testing.T) {
	for name, test := range map[string]struct {
		change files
		remove string
		kept   bool
	}{
		"unplugged":          {nil, bus + "0000:01:00.0", false},
		"no bus":             {nil, "sys/bus", false},
		"no sysfs":           {nil, "sys", true},
		"no devices":         {nil, "sys/devices", true},
		"unreadable listing": {files{"sys/bus/pci/devices": hosttest.Broken}, "nothing", true},
		"unreadable IDs":     {files{gpu + "vendor": hosttest.Broken}, gpu + "modalias", true},
		"garbled IDs":        {files{gpu + "vendor": ""}, gpu + "modalias", true},
		"unreadable detail":  {files{gpu + "sriov_totalvfs": hosttest.Broken}, "nothing", true},
	} {
		root := server(t)
		detector := detecttest.Detector(t, root, New(DefaultConfig()))
		detector.Pass(t.Context())
		hosttest.Write(t, root, test.change)
		hosttest.Remove(t, root, test.remove)
		got := detector.Pass(t.Context())
		if (len(got.Spec.Labels) == 2) != test.kept || (len(detecttest.Faults(got)) > 0) != test.kept {
			t.Errorf("%s: labels %v, faults %v", name, got.Spec.Labels, detecttest.Faults(got))
		}
	}
}

func TestLabelOptions(t *testing.T) {
	for _, test := range []struct {
		classes, fields, want string
		warnings              int
	}{
		{"03", "class vendor", "0302_10de.present 0302_10de.sriov.capable", 0},
		{"0200", "subsystem_device device", "1521_0001.present", 0},
		{"02", "vendr", "0200_8086.present", 1},
		{"", "class", "", 0},
	} {
		cfg := Config{DeviceClassWhitelist: strings.Fields(test.classes), DeviceLabelFields: strings.Fields(test.fields)}
		got, want := detecttest.Detector(t, server(t), New(cfg)).Pass(t.Context()), map[string]string{}
		for name := range strings.FieldsSeq(test.want) {
			want["pci-"+name] = "true"
		}
		if diff := cmp.Diff(want, detecttest.Labels(got)); diff != "" || len(got.Warnings) != test.warnings {
			t.Errorf("%+v: %v\n%s", test, got.Warnings, diff)
		}
	}
}

func TestRebindingADeviceShowsInTheNextPass(t *testing.T) {
	root := server(t)
	detector := detecttest.Detector(t, root, New(DefaultConfig()))
	detector.Pass(t.Context())
	hosttest.Write(t, root, files{gpu + "driver": "-> ../../../bus/pci/drivers/vfio-pci", "sys/kernel/iommu_groups/7/type": "identity"})
	got := detector.Pass(t.Context()).Spec.Features.Instances["pci.device"].Elements[0].Attributes
	if got["driver"] != "vfio-pci" || got["iommu_group/type"] != "identity" {
		t.Error(got)
	}
}

func FuzzModalias(f *testing.F) {
	f.Add("pci:v000010DEd000020B0sv000010DEsd0000134Fbc03sc02i00")
	decoder := newDecoder()
	f.Fuzz(func(t *testing.T, modalias string) {
		for field, id := range decoder.decode("0000:01:00.0", modalias) {
			if len(id) != 4 || !hexID.MatchString(id) {
				t.Errorf("%s is %q", field, id)
			}
		}
	})
}
