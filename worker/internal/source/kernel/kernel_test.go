package kernel

import (
	"bytes"
	"compress/gzip"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/internal/hosttest"
	"github.com/holdfast-k8s/holdfast/worker/internal/detect"
	"github.com/holdfast-k8s/holdfast/worker/internal/detecttest"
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
	got := detecttest.Detector(t, host(t, files{
		"boot/config-6.1.0+x":    "CONFIG_A=y\r\nCONFIG_B=m\nCONFIG_C=\"y\"\n# CONFIG_D is not set\nCONFIG_E=1\nCONFIG_E=2\nCONFIG_F=\"a=b\"",
		"sys/fs/selinux/enforce": "1", "sys/devices/virtual/misc/kvm/": "",
	}), New(Config{ConfigOpts: strings.Fields("A B C D E F")})).Pass(t.Context())
	want := map[string]string{
		"kernel-config.A": "true", "kernel-config.B": "true", "kernel-config.C": "y", "kernel-config.E": "2",
		"kernel-selinux.enabled": "true", "kernel-version.full": "6.1.0_x",
		"kernel-version.major": "6", "kernel-version.minor": "1", "kernel-version.revision": "0",
	}
	attributes := got.Spec.Features.Attributes
	if diff := cmp.Diff(want, detecttest.Labels(got)); diff != "" || len(got.Dropped) != 1 ||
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
		result := detecttest.Detector(t, host(t, test.files), New(Config{KconfigFile: "/named"})).Pass(t.Context())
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
	running, restarted := detecttest.Detector(t, root, New(DefaultConfig())), detecttest.Detector(t, root, New(DefaultConfig()))
	before := running.Pass(t.Context())
	restarted.Seed(&before.Spec, before.Provenance)
	hosttest.Remove(t, root, "boot")
	hosttest.Remove(t, root, "lib")
	hosttest.Write(t, root, files{"proc/modules": "a 1 0\n"})
	for _, detector := range []*detect.Detector{running, restarted} {
		got := detector.Pass(t.Context())
		if enabledModules(got) != "a vfio-pci" || detecttest.Labels(got)["kernel-config.NO_HZ"] != "true" || got.Provenance.Stale["kernel.config"] == "" {
			t.Errorf("%+v", got)
		}
	}
	rebooted := detecttest.Detector(t, root, New(DefaultConfig())).Pass(t.Context())
	if enabledModules(rebooted) != "a" || len(detecttest.Faults(rebooted)) > 0 {
		t.Errorf("after a reboot: %+v", rebooted)
	}
}

func enabledModules(result detect.Result) string {
	return strings.Join(slices.Sorted(maps.Keys(result.Spec.Features.Flags["kernel.enabledmodule"].Elements)), " ")
}

func TestAChangedConfigIsReadAgain(t *testing.T) {
	root := host(t, nil)
	detector := detecttest.Detector(t, root, New(DefaultConfig()))
	for _, value := range []string{"1", "1", "2"} {
		hosttest.Write(t, root, files{"boot/config-6.1.0+x": "CONFIG_NO_HZ=" + value})
		if got := detecttest.Labels(detector.Pass(t.Context()))["kernel-config.NO_HZ"]; got != value {
			t.Errorf("got %q, want %q", got, value)
		}
	}
}

func TestAnUnchangedConfigIsNotParsedAgain(t *testing.T) {
	root, err := hostfs.New(host(t, files{"boot/config-6.1.0+x": "CONFIG_NO_HZ=y"}))
	if err != nil {
		t.Fatal(err)
	}
	var reader kconfig
	_, _ = reader.read(root)
	first := reader.last.Load()
	if _, err := reader.read(root); err != nil || first == nil || reader.last.Load() != first {
		t.Errorf("parsed again, or not at all: %v", err)
	}
}

func TestAConfigThatUnpacksPastTheLimitIsRefused(t *testing.T) {
	root := host(t, files{"proc/config.gz": compress(strings.Repeat("#", hostfs.MaxFile+1))})
	got := detecttest.Detector(t, root, New(DefaultConfig())).Pass(t.Context()).Provenance.Unknown["kernel.config"]
	if want := "read /proc/config.gz: decompressing: larger than the limit of 16777216 bytes"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzKconfig(f *testing.F) {
	f.Add("CONFIG_A=y\r\n# CONFIG_B is not set\nCONFIG_C=\"a=b\"")
	f.Add(compress("CONFIG_A=y"))
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := parseKconfig([]byte(text), true); err == nil && len(parsed.options) == 0 {
			t.Error("an empty config is accepted")
		}
		parsed, err := parseKconfig([]byte(text+"\nCONFIG_LAST=m"), false)
		if err != nil || parsed.options["LAST"] != "m" || parsed.quoted["LAST"] {
			t.Errorf("the text spoils the line after it: %+v, %v", parsed, err)
		}
	})
}

func FuzzRelease(f *testing.F) {
	f.Add("6.12.38+deb13-amd64")
	f.Fuzz(func(t *testing.T, release string) {
		v := parseVersion(release)
		numbers := strings.TrimRight(v["major"]+"."+v["minor"]+"."+v["revision"], ".")
		if notInLabel.MatchString(v["full"]) || !strings.HasPrefix(v["full"], numbers) || !maps.Equal(v, parseVersion(v["full"])) {
			t.Errorf("got %q", v)
		}
	})
}

func FuzzBuiltinModules(f *testing.F) {
	f.Add("kernel/drivers/vfio-pci.ko\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, found := parseBuiltin(text + "\nkernel/last.ko")["last"]; !found {
			t.Error("the text spoils the line after it")
		}
	})
}
