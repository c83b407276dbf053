package hostfs

import "golang.org/x/sys/unix"

// pathOnly opens a file without the right or the work to read it.
const pathOnly = unix.O_PATH

// openWithoutLinks fails if any part of the path is a symbolic link.
func openWithoutLinks(local string, flags int) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, local, &unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// openBeneath fails if a symbolic link leads out of dir.
func openBeneath(dir int, name string, flags int) (int, error) {
	return unix.Openat2(dir, name, &unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_BENEATH})
}
