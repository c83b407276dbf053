package sandbox

import (
	"fmt"
	"net"

	"golang.org/x/sys/unix"
)

func configureLoopback(addresses []string) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	for i, address := range addresses {
		if err := addAlias(socket, fmt.Sprint("lo:", i), net.ParseIP(address)); err != nil {
			return fmt.Errorf("add %s: %w", address, err)
		}
	}
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

func addAlias(socket int, name string, address net.IP) error {
	request, err := unix.NewIfreq(name)
	if err != nil {
		return err
	}
	if err := request.SetInet4Addr(address.To4()); err != nil {
		return err
	}
	return unix.IoctlIfreq(socket, unix.SIOCSIFADDR, request)
}
