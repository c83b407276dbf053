package hostfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// build makes files, and symbolic links where the content is "-> target".
func build(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(content), 0o644))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func expect(t *testing.T, host FS, values map[string]string, errs map[string]error) {
	t.Helper()
	for name, want := range values {
		if got, err := host.Value(name); got != want || err != nil {
			t.Errorf("%s is %q, %v; want %q", name, got, err, want)
		}
	}
	for name, want := range errs {
		if _, err := host.Value(name); !errors.Is(err, want) || errors.Is(err, fs.ErrNotExist) != errors.Is(want, fs.ErrNotExist) {
			t.Errorf("%s gives %v, want %v", name, err, want)
		}
	}
}

func TestLinksStayInsideTheRoot(t *testing.T) {
	outside := filepath.Join(build(t, map[string]string{"file": "outside"}), "file")
	host, err := New(build(t, map[string]string{
		"usr/lib/file": " inside\n", "lib": "-> /usr/lib", "etc/absolute": "-> /lib/file", "etc/relative": "-> ../usr/lib/file",
		"etc/up": "-> ../../../../usr/lib/file", "etc/out": "-> " + outside, "etc/loop": "-> loop",
		"etc/climb": "-> " + strings.Repeat("../", 20) + outside,
	}))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, host,
		map[string]string{"/etc/absolute": "inside", "/etc/relative": "inside", "/etc/up": "inside", "/lib/../lib/file": "inside"},
		map[string]error{
			"/etc/out": fs.ErrNotExist, "/etc/climb": fs.ErrNotExist, "/etc/loop": syscall.ELOOP,
			"/usr": syscall.EISDIR, "/sys/fs/x": ErrNoMount, "/proc/modules": ErrNoMount, "/boot/x": fs.ErrNotExist,
		})
}

func TestPodMountsAreFound(t *testing.T) {
	host := discover(build(t, map[string]string{
		"host-sys/devices/x": "host", "host-proc/swaps": "swaps", "proc/modules": "modules", "etc/os-release": "container",
		"host-lib/modules/build": "-> /usr/src/headers", "host-usr/src/headers/.config": "config",
	}))
	expect(t, host,
		map[string]string{"/sys/devices/x": "host", "/proc/swaps": "swaps", "/proc/modules": "modules", "/lib/modules/build/.config": "config"},
		map[string]error{"/etc/os-release": ErrNoMount, "/boot/config": ErrNoMount, "/sys/y": fs.ErrNotExist, "/usr/src/y": fs.ErrNotExist})
	expect(t, host.Own(), map[string]string{"/etc/os-release": "container"}, nil)
}

func TestWithoutPodMountsTheHostIsThisMachine(t *testing.T) {
	expect(t, discover(build(t, map[string]string{"etc/os-release": "plain"})), map[string]string{"/etc/os-release": "plain"}, nil)
}

func TestRootHasToBeADirectory(t *testing.T) {
	root := build(t, map[string]string{"file": ""})
	for _, name := range []string{"file", "missing"} {
		if _, err := New(filepath.Join(root, name)); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestReadsAreBounded(t *testing.T) {
	root := build(t, map[string]string{"huge": ""})
	if err := os.Truncate(filepath.Join(root, "huge"), MaxFile+1); err != nil {
		t.Fatal(err)
	}
	host, _ := New(root)
	if _, err := host.Value("/huge"); err == nil || err.Error() != "read /huge: larger than the limit of 4096 bytes" {
		t.Errorf("Value gives %v", err)
	}
	if _, err := host.ReadFile("/huge"); err == nil || err.Error() != "read /huge: larger than the limit of 16777216 bytes" {
		t.Errorf("ReadFile gives %v", err)
	}
}
