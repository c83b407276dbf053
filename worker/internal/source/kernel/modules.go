package kernel

import (
	"bytes"
	"maps"
	"path"
	"strings"
	"sync/atomic"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

type moduleSet = map[string]nfd.Nil

// modules remembers the built-in modules, because upgrading the kernel package can delete the running kernel's list.
type modules struct {
	builtin atomic.Pointer[builtinModules]
}

type builtinModules struct {
	file  []byte // What names was parsed from, unless it came from an earlier report.
	names moduleSet
}

func (m *modules) seed(earlier map[string]source.Value) {
	builtin, loaded := maps.Clone(earlier["kernel.enabledmodule"].Flags), earlier["kernel.loadedmodule"].Flags
	if builtin == nil || loaded == nil {
		return
	}
	for name := range loaded {
		delete(builtin, name)
	}
	m.builtin.Store(&builtinModules{names: builtin})
}

func readLoaded(host hostfs.FS) (source.Value, error) {
	probe := host.Probe()
	text, found := probe.Text("/proc/modules")
	if !found {
		return source.Value{}, probe.Err()
	}
	loaded := moduleSet{}
	for line := range strings.Lines(text) {
		for name := range strings.FieldsSeq(line) {
			loaded[name] = nfd.Nil{}
			break
		}
	}
	return source.Value{Flags: loaded}, nil
}

func (m *modules) readEnabled(host hostfs.FS) (source.Value, error) {
	enabled, err := readLoaded(host)
	if err != nil {
		return source.Value{}, err
	}
	probe := host.Probe()
	if release, found := readRelease(probe); found {
		file, err := host.ReadFile("/lib/modules/" + release + "/modules.builtin")
		if last := m.builtin.Load(); probe.Found(err) && (last == nil || !bytes.Equal(last.file, file)) {
			m.builtin.Store(&builtinModules{file: file, names: parseBuiltin(string(file))})
		}
	}
	if builtin := m.builtin.Load(); builtin != nil {
		loaded := enabled.Flags
		enabled.Flags = maps.Clone(builtin.names)
		maps.Copy(enabled.Flags, loaded)
	}
	return enabled, probe.Err()
}

func parseBuiltin(text string) moduleSet {
	builtin := moduleSet{}
	for line := range strings.Lines(text) {
		if file, found := strings.CutSuffix(strings.TrimSpace(line), ".ko"); found {
			builtin[path.Base(file)] = nfd.Nil{}
		}
	}
	return builtin
}
