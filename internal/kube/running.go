package kube

import (
	"path"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// IsHeld reports whether a master holds a Lease now.
func IsHeld(lease coordinationv1.LeaseSpec, now time.Time) bool {
	duration := time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0)) * time.Second
	return ptr.Deref(lease.HolderIdentity, "") != "" && lease.RenewTime != nil && lease.RenewTime.Add(duration).After(now)
}

// ProgramOf returns which of Holdfast's or NFD's programs a container runs, if any, and with what arguments.
func ProgramOf(container corev1.Container) (role string, args []string) {
	words := slices.Concat(container.Command, container.Args)
	if len(words) == 0 {
		return "", nil
	}
	program := path.Base(words[0])
	if role, isNFD := strings.CutPrefix(program, "nfd-"); isNFD {
		return role, words[1:]
	}
	switch {
	case program == "holdfast" && len(words) > 1:
		return words[1], words[2:]
	case len(container.Command) == 0 && strings.Contains(container.Image, "holdfast"):
		return words[0], words[1:] // The image's entrypoint is the program.
	}
	return "", nil
}

// InstanceOf returns the -instance among a master's arguments.
func InstanceOf(args []string) (instance string) {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case name != "-instance" && name != "--instance":
		case joined:
			instance = value
		case i+1 < len(args):
			instance = args[i+1]
		}
	}
	return instance
}
