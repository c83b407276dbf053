// Package storage detects block devices.
package storage

import (
	"strconv"
	"strings"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/devices"
)

// sectorSize is the unit of a disk's size in sysfs, whatever its real sectors are.
const sectorSize = 512

// New returns the storage source.
func New() source.Source {
	return source.Source{Name: "storage", Features: []source.Feature{
		{Name: "block", Read: devices.Feature("/sys/block", describe), Labels: label},
	}}
}

// describe does without ghw, which leaves out unused loop devices and takes a disk that it cannot read for an SSD.
func describe(name string, device hostfs.Probe) map[string]string {
	attributes := map[string]string{"name": name}
	for _, file := range []string{"dax", "rotational", "nr_zones", "zoned"} {
		if value, found := device.Value("queue/" + file); found {
			attributes[file] = value
		}
	}
	if !isDisk(name) {
		return attributes
	}
	if sectors, found := device.Int("size"); found {
		attributes["size"] = strconv.FormatInt(sectors*sectorSize, 10)
	}
	switch {
	case strings.HasPrefix(name, "nvme"):
		attributes["kind"] = "nvme"
	case attributes["rotational"] == "0":
		attributes["kind"] = "ssd"
	case attributes["rotational"] == "1":
		attributes["kind"] = "hdd"
	}
	return attributes
}

// isDisk is false for what is made of memory, files, other disks or removable media: its size follows what is mounted.
func isDisk(name string) bool {
	switch strings.TrimRight(name, "0123456789") {
	case "loop", "ram", "zram", "dm-", "md", "bcache", "zd", "nbd", "rbd", "drbd", "sr", "fd":
		return false
	}
	return true
}

func label(value source.Value) map[string]string {
	if !devices.Any(value, "rotational", "0") {
		return nil
	}
	return map[string]string{"nonrotationaldisk": "true"}
}
