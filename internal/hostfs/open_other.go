//go:build !linux

package hostfs

import "syscall"

const pathOnly = syscall.O_NONBLOCK

func openWithoutLinks(string, int) (int, error) { return -1, syscall.ENOSYS }

func openBeneath(int, string, int) (int, error) { return -1, syscall.ENOSYS }
