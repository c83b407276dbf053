package pci

import (
	"context"
	"log/slog"
	"strings"

	"github.com/jaypipes/ghw"
	"github.com/jaypipes/pcidb"

	"github.com/holdfast-k8s/holdfast/worker/internal/hostfs"
)

// inventory returns the IDs of the devices that ghw can describe, by address. That may be only some, or none.
func inventory(host, bus hostfs.FS, addresses []string) map[string]map[string]string {
	sys, _ := host.Local("/sys")
	if _, safe := host.Local(devicesDir); !safe {
		return nil
	}
	for _, address := range addresses {
		if _, safe := bus.Local(address + "/modalias"); !safe {
			return nil
		}
	}
	// Only ghw's top package has the switches for its log and for its scan of every CPU cache and memory block.
	info, err := ghw.PCI(
		context.Background(), // Keeps the GHW_* variables out.
		ghw.WithPathOverrides(map[string]string{"/sys": sys}),
		ghw.WithPCIDB(&pcidb.PCIDB{}), // Labels need no names, so no pci.ids is looked for or fetched.
		ghw.WithDisableTools(),
		ghw.WithDisableTopology(),
		ghw.WithLogger(slog.New(slog.DiscardHandler)),
	)
	if err != nil {
		return nil
	}
	devices := make(map[string]map[string]string, len(info.Devices))
	for _, device := range info.Devices {
		ids := map[string]string{
			"class":            device.Class.ID + device.Subclass.ID,
			"vendor":           device.Vendor.ID,
			"device":           device.Product.ID,
			"subsystem_vendor": device.Subsystem.VendorID,
			"subsystem_device": device.Subsystem.ID,
		}
		if allHex(ids) {
			devices[device.Address] = ids
		}
	}
	return devices
}

// allHex is needed because ghw cuts the IDs out of modalias without looking at them.
func allHex(ids map[string]string) bool {
	for _, id := range ids {
		if strings.Trim(id, "0123456789abcdef") != "" {
			return false
		}
	}
	return true
}
