// Package kernel detects the running kernel's version, config, modules and services.
package kernel

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

// Config holds the options under sources.kernel.
type Config struct {
	// KconfigFile is tried before the usual places of the kernel config.
	KconfigFile string `json:"kconfigFile"`
	// ConfigOpts lists the options of the kernel config that become labels.
	ConfigOpts []string `json:"configOpts"`
}

// DefaultConfig returns the default options.
func DefaultConfig() Config {
	return Config{ConfigOpts: []string{"NO_HZ", "NO_HZ_IDLE", "NO_HZ_FULL", "PREEMPT"}}
}

// New returns the kernel source.
func New(cfg Config) source.Source {
	kconfig, modules := &kconfig{Config: cfg}, &modules{}
	var warnings []string
	for _, option := range cfg.ConfigOpts {
		if name, prefixed := strings.CutPrefix(option, "CONFIG_"); prefixed {
			warnings = append(warnings, "sources.kernel.configOpts: write "+name+", not "+option)
		}
	}
	return source.Source{Name: "kernel", Warnings: warnings, Seed: modules.seed, Features: []source.Feature{
		{
			Name: "version", Read: source.Attributes(readVersion), FixedAtBoot: true,
			Labels: source.LabelAttributes("version.", "full", "major", "minor", "revision"),
		},
		{Name: "config", Read: kconfig.read, Labels: kconfig.labels, FixedAtBoot: true},
		{Name: "loadedmodule", Read: readLoaded},
		{Name: "enabledmodule", Read: modules.readEnabled},
		{Name: "selinux", Read: source.Attributes(readSELinux), Labels: labelSELinux},
		{Name: "kvm", Read: source.Attributes(readKVM)},
	}}
}

var (
	notInLabel     = regexp.MustCompile(`[^-A-Za-z0-9_.]`)
	versionNumbers = regexp.MustCompile(`^(\d+)(?:\.(\d+)(?:\.(\d+))?)?`)
)

func readRelease(host hostfs.Probe) (string, bool) {
	const path = "/proc/sys/kernel/osrelease"
	release, found := host.Value(path)
	if found && release == "" {
		return "", host.Found(errors.New(path + " is empty"))
	}
	return release, found
}

func readVersion(host hostfs.Probe) map[string]string {
	if release, found := readRelease(host); found {
		return parseVersion(release)
	}
	return nil
}

func parseVersion(release string) map[string]string {
	full := strings.Trim(notInLabel.ReplaceAllString(release, "_"), "-_.")
	version := map[string]string{"full": full}
	if match := versionNumbers.FindStringSubmatch(full); match != nil {
		version["major"], version["minor"], version["revision"] = match[1], match[2], match[3]
	}
	return version
}

func readSELinux(host hostfs.Probe) map[string]string {
	if !host.Exists("/sys/fs") {
		return nil
	}
	enforce, _ := host.Value("/sys/fs/selinux/enforce")
	return map[string]string{"enabled": strconv.FormatBool(strings.HasPrefix(enforce, "1"))}
}

func labelSELinux(value source.Value) map[string]string {
	if value.Attributes["enabled"] != "true" {
		return nil
	}
	return map[string]string{"selinux.enabled": "true"}
}

func readKVM(host hostfs.Probe) map[string]string {
	return map[string]string{"enabled": strconv.FormatBool(host.Exists("/sys/devices/virtual/misc/kvm"))}
}
