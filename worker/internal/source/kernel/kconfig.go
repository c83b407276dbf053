package kernel

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

// kconfig reads the kernel config, which has thousands of lines, and parses it only when its bytes change.
type kconfig struct {
	Config
	last atomic.Pointer[parsedKconfig]
}

type parsedKconfig struct {
	file    []byte
	options map[string]string
	quoted  map[string]bool // Options whose value is a string, so that "y" does not mean yes.
}

func kconfigPaths(release string) []string {
	if release == "" {
		return []string{"/proc/config.gz", "/usr/src/linux/.config"}
	}
	return []string{
		"/proc/config.gz",
		"/usr/src/linux-" + release + "/.config",
		"/usr/src/linux-rt-" + release + "/.config",
		"/usr/src/linux/.config",
		"/usr/lib/modules/" + release + "/config",
		"/usr/lib/ostree-boot/config-" + release,
		"/usr/lib/kernel/config-" + release,
		"/usr/src/linux-headers-" + release + "/.config",
		"/lib/modules/" + release + "/build/.config",
		"/usr/src/linux-rt-headers-" + release + "/.config",
		"/boot/config-" + release,
	}
}

func (k *kconfig) read(host hostfs.FS) (source.Value, error) {
	if k.KconfigFile != "" {
		// One config serves many nodes, and the file need not be on all of them.
		if value, err := k.readFile(host.Own(), k.KconfigFile); !errors.Is(err, fs.ErrNotExist) {
			return value, err
		}
	}
	// A fault counts only if no other copy can be read.
	probe := host.Probe()
	release, _ := readRelease(probe)
	for _, path := range kconfigPaths(release) {
		if value, err := k.readFile(host, path); probe.Found(err) {
			return value, nil
		}
	}
	return source.Value{}, probe.Err()
}

func (k *kconfig) readFile(host hostfs.FS, path string) (source.Value, error) {
	file, err := host.ReadFile(path)
	if err != nil {
		return source.Value{}, err
	}
	parsed := k.last.Load()
	if parsed == nil || !bytes.Equal(parsed.file, file) {
		if parsed, err = parseKconfig(file, strings.HasSuffix(path, ".gz")); err != nil {
			return source.Value{}, fmt.Errorf("read %s: %w", path, err)
		}
		k.last.Store(parsed)
	}
	return source.Value{Attributes: parsed.options}, nil
}

func parseKconfig(file []byte, compressed bool) (*parsedKconfig, error) {
	text := file
	if compressed {
		reader, err := gzip.NewReader(bytes.NewReader(file))
		if err != nil {
			return nil, fmt.Errorf("decompressing: %w", err)
		}
		if text, err = hostfs.ReadAll(reader); err != nil {
			return nil, fmt.Errorf("decompressing: %w", err)
		}
	}
	parsed := &parsedKconfig{
		file: file, options: make(map[string]string, bytes.Count(text, []byte("\nCONFIG_"))), quoted: map[string]bool{},
	}
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		line, isOption := strings.CutPrefix(strings.TrimRight(line, "\r\n"), "CONFIG_")
		name, value, isSet := strings.Cut(line, "=")
		if !isOption || !isSet {
			continue
		}
		parsed.options[name] = strings.Trim(value, `"`)
		if strings.HasPrefix(value, `"`) {
			parsed.quoted[name] = true
		} else {
			delete(parsed.quoted, name)
		}
	}
	if len(parsed.options) == 0 {
		return nil, errors.New("no CONFIG_ option is set")
	}
	return parsed, nil
}

func (k *kconfig) labels(value source.Value) map[string]string {
	labels, parsed := map[string]string{}, k.last.Load()
	for _, name := range k.ConfigOpts {
		option, found := value.Attributes[name]
		if !found {
			continue
		}
		if (option == "y" || option == "m") && (parsed == nil || !parsed.quoted[name]) {
			option = "true"
		}
		labels["config."+name] = option
	}
	return labels
}
