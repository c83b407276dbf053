package kernel

import (
	"bytes"
	"compress/gzip"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/holdfast-k8s/holdfast/worker/internal/detect"
	"github.com/holdfast-k8s/holdfast/worker/internal/hosttest"
)

type files = hosttest.Files

func host(t *testing.T, more files) string {
	root := hosttest.New(t, files{"proc/sys/kernel/osrelease": "6.1.0+x\n"})
	hosttest.Write(t, root, more)
	return root
}

func compress(text string) string {
	var buffer bytes.Buffer
	writer := gzip.NewWriter(&buffer)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return buffer.String()
}

func TestParseVersion(t *testing.T) {
	for release, want := range map[string]string{
		"6.12.38+deb13-amd64":                "6.12.38_deb13-amd64 6 12 38",
		"5.15.153.1-microsoft-standard-WSL2": "5.15.153.1-microsoft-standard-WSL2 5 15 153",
		"6.6.31+rpt-rpi":                     "6.6.31_rpt-rpi 6 6 31",
		"6.1.0+":                             "6.1.0 6 1 0",
		"6.8-rc1":                            "6.8-rc1 6 8 ",
		"custom":                             "custom   ",
	} {
		v := parseVersion(release)
		if got := strings.Join([]string{v["full"], v["major"], v["minor"], v["revision"]}, " "); got != want {
			t.Errorf("%s gives %q, want %q", release, got, want)
		}
	}
}

func TestLabels(t *testing.T) {
	got := hosttest.Detector(t, host(t, files{
		"boot/config-6.1.0+x":    "CONFIG_A=y\r\nCONFIG_B=m\nCONFIG_C=\"y\"\n# CONFIG_D is not set\nCONFIG_E=1\nCONFIG_E=2\nCONFIG_F=\"a=b\"",
		"sys/fs/selinux/enforce": "1", "sys/devices/virtual/misc/kvm/": "",
	}), New(Config{ConfigOpts: strings.Fields("A B C D E F")})).Pass(t.Context())
	want := map[string]string{
		"kernel-config.A": "true", "kernel-config.B": "true", "kernel-config.C": "y", "kernel-config.E": "2",
		"kernel-selinux.enabled": "true", "kernel-version.full": "6.1.0_x",
		"kernel-version.major": "6", "kernel-version.minor": "1", "kernel-version.revision": "0",
	}
	attributes := got.Spec.Features.Attributes
	if diff := cmp.Diff(want, hosttest.Labels(got)); diff != "" || len(got.Dropped) != 1 ||
		attributes["kernel.config"].Elements["F"] != "a=b" || attributes["kernel.kvm"].Elements["enabled"] != "true" {
		t.Errorf("%+v\n%s", got, diff)
	}
}

func TestWhichConfigIsRead(t *testing.T) {
	const boot = "boot/config-6.1.0+x"
	for name, test := range map[string]struct {
		files files
		want  string
	}{
		"none":             {nil, ""},
		"proc first":       {files{"proc/config.gz": compress("CONFIG_A=proc"), boot: "CONFIG_A=boot"}, "proc"},
		"named first":      {files{"named": "CONFIG_A=named", boot: "CONFIG_A=boot"}, "named"},
		"named unreadable": {files{"named": hosttest.Broken, boot: "CONFIG_A=boot"}, "unknown"},
		"another copy":     {files{"proc/config.gz": "damaged", boot: "CONFIG_A=boot"}, "boot"},
		"no other copy":    {files{"proc/config.gz": compress("CONFIG_A=proc")[:20]}, "unknown"},
		"emptied":          {files{boot: ""}, "unknown"},
		"build link":       {files{"lib/modules/6.1.0+x/build": "-> /src", "src/.config": "CONFIG_A=build"}, "build"},
	} {
		result := hosttest.Detector(t, host(t, test.files), New(Config{KconfigFile: "/named"})).Pass(t.Context())
		got := result.Spec.Features.Attributes["kernel.config"].Elements["A"]
		if result.Provenance.Unknown["kernel.config"] != "" {
			got += "unknown"
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestUpgradingTheKernelPackageLosesNothing(t *testing.T) {
	root := host(t, files{
		"boot/config-6.1.0+x": "CONFIG_NO_HZ=y", "proc/modules": "a 1 0\nb 2 0\n",
		"lib/modules/6.1.0+x/modules.builtin": "kernel/drivers/vfio-pci.ko\n",
	})
	running, restarted := hosttest.Detector(t, root, New(DefaultConfig())), hosttest.Detector(t, root, New(DefaultConfig()))
	before := running.Pass(t.Context())
	restarted.Seed(&before.Spec, before.Provenance)
	hosttest.Remove(t, root, "boot")
	hosttest.Remove(t, root, "lib")
	hosttest.Write(t, root, files{"proc/modules": "a 1 0\n"})
	for _, detector := range []*detect.Detector{running, restarted} {
		got := detector.Pass(t.Context())
		if enabledModules(got) != "a vfio-pci" || hosttest.Labels(got)["kernel-config.NO_HZ"] != "true" || got.Provenance.Stale["kernel.config"] == "" {
			t.Errorf("%+v", got)
		}
	}
	rebooted := hosttest.Detector(t, root, New(DefaultConfig())).Pass(t.Context())
	if enabledModules(rebooted) != "a" || len(hosttest.Faults(rebooted)) > 0 {
		t.Errorf("after a reboot: %+v", rebooted)
	}
}

func enabledModules(result detect.Result) string {
	return strings.Join(slices.Sorted(maps.Keys(result.Spec.Features.Flags["kernel.enabledmodule"].Elements)), " ")
}

func TestAChangedConfigIsReadAgain(t *testing.T) {
	root := host(t, nil)
	detector := hosttest.Detector(t, root, New(DefaultConfig()))
	for _, value := range []string{"1", "1", "2"} {
		hosttest.Write(t, root, files{"boot/config-6.1.0+x": "CONFIG_NO_HZ=" + value})
		if got := hosttest.Labels(detector.Pass(t.Context()))["kernel-config.NO_HZ"]; got != value {
			t.Errorf("got %q, want %q", got, value)
		}
	}
}
