package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// scratch holds what stands in for the host's files.
const scratch = "/run/sandbox"

func hideHost() error {
	// This comes first, so that no later mount reaches the host.
	if err := mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := mount("proc", "/proc", "proc", 0, ""); err != nil {
		return err
	}
	if _, err := MountTmpfs("/run"); err != nil {
		return err
	}
	// Overlays let us make mount points that the host does not have.
	if err := errors.Join(overlay("/etc"), overlay("/var/lib")); err != nil {
		return err
	}
	for _, dir := range []string{"/boot", "/etc/kubernetes", "/var/lib/cni", "/var/lib/kubelet", "/var/log"} {
		if _, err := MountTmpfs(dir); err != nil {
			return err
		}
	}
	// The kubelet writes these at its start, and no namespace covers them.
	for _, setting := range []string{
		"vm/overcommit_memory", "vm/panic_on_oom", "kernel/panic", "kernel/panic_on_oops",
		"kernel/keys/root_maxkeys", "kernel/keys/root_maxbytes",
	} {
		if err := coverWithCopy("/proc/sys/" + setting); err != nil {
			return err
		}
	}
	// Mount propagation into pods needs shared mounts. These have no peers on the host.
	return mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "")
}

// MountTmpfs mounts an empty file system on dir, which it creates if need be.
func MountTmpfs(dir string) (unmount func(), err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	unmount = func() { _ = unix.Unmount(dir, unix.MNT_DETACH) } // At the latest it goes with the namespace.
	return unmount, mount("tmpfs", dir, "tmpfs", 0, "mode=755")
}

// overlay keeps dir's content, and keeps changes to it from the host.
func overlay(dir string) error {
	upper, work := filepath.Join(scratch, dir, "upper"), filepath.Join(scratch, dir, "work")
	if err := errors.Join(os.MkdirAll(upper, 0o755), os.MkdirAll(work, 0o755)); err != nil {
		return err
	}
	return mount("overlay", dir, "overlay", 0, fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", dir, upper, work))
}

func coverWithCopy(file string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	duplicate := filepath.Join(scratch, filepath.Base(file))
	if err := os.WriteFile(duplicate, content, 0o644); err != nil {
		return err
	}
	return mount(duplicate, file, "", unix.MS_BIND, "")
}

func mount(source, target, kind string, flags uintptr, options string) error {
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mount %s on %s: %w", source, target, err)
	}
	return nil
}
