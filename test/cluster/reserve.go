package cluster

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/holdfast-k8s/holdfast/test/internal/sandbox"
)

// reservePort returns a TCP port that stays free while its server is down. It lies below the
// range that the kernel hands to outgoing connections, and holding the UDP port of the same
// number keeps other runs of the harness away from it.
func reservePort() (port int, release func(), err error) {
	for range 1000 {
		port = 20000 + rand.IntN(10000)
		var claim net.PacketConn
		if claim, err = net.ListenPacket("udp", fmt.Sprintf("127.0.0.1:%d", port)); err != nil {
			continue
		}
		if err = probeTCP(claim.LocalAddr().String()); err != nil {
			_ = claim.Close()
			continue
		}
		return port, func() { _ = claim.Close() }, nil
	}
	return 0, nil, fmt.Errorf("find a free port: %w", err)
}

func probeTCP(address string) error {
	// A fork at this moment would keep a copy of the listener open until its exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}

const (
	workDirPattern = "holdfast-cluster-*"
	ownerFile      = "owner.lock"
)

// newWorkDir makes a directory that is locked for as long as this process lives,
// and removes those of runs that were killed.
func newWorkDir(parent string) (dir string, remove func(), err error) {
	removeAbandoned(parent)
	if dir, err = os.MkdirTemp(parent, workDirPattern); err != nil {
		return "", nil, err
	}
	lock, err := os.CreateTemp(dir, "")
	if err != nil {
		return "", nil, err
	}
	remove = func() {
		_ = removeWorkDir(dir) // The next run tries again.
		_ = lock.Close()
	}
	// The file gets its name only once it is locked, so no other run takes it for abandoned.
	if err := errors.Join(tryLock(lock), os.Rename(lock.Name(), filepath.Join(dir, ownerFile))); err != nil {
		remove()
		return "", nil, err
	}
	return dir, remove, nil
}

func removeAbandoned(parent string) {
	owners, _ := filepath.Glob(filepath.Join(parent, workDirPattern, ownerFile))
	for _, owner := range owners {
		lock, err := os.Open(owner)
		if err != nil {
			continue // Another user's.
		}
		if tryLock(lock) == nil {
			_ = removeWorkDir(filepath.Dir(owner))
		}
		_ = lock.Close()
	}
}

// removeWorkDir first removes the cgroup of the same name, which a run with a kubelet has.
func removeWorkDir(dir string) error {
	if err := sandbox.RemoveCgroups(filepath.Base(dir)); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

func tryLock(file *os.File) error {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}
