package pci

import (
	"context"
	"log/slog"
	"os"
	"strings"

	"github.com/jaypipes/ghw"
	"github.com/jaypipes/pcidb"
)

// decoder takes a device's IDs from its modalias, with ghw. It leaves the reading to others,
// because ghw answers a fault with a shorter inventory and follows links out of the host.
type decoder struct{ ghw *ghw.PCIInfo }

func newDecoder() decoder {
	info, err := ghw.PCI(
		context.Background(), // Keeps the GHW_* variables out.
		ghw.WithPathOverrides(map[string]string{"/sys": os.DevNull}),
		ghw.WithPCIDB(&pcidb.PCIDB{}), // Labels need no names, so no pci.ids is looked for or fetched.
		ghw.WithDisableTools(),
		ghw.WithDisableTopology(),
		ghw.WithLogger(slog.New(slog.DiscardHandler)),
	)
	if err != nil {
		return decoder{} // Each ID has a file of its own too.
	}
	return decoder{ghw: info}
}

// decode returns nil unless it finds every ID.
func (d decoder) decode(address, modalias string) map[string]string {
	if d.ghw == nil {
		return nil
	}
	device := d.ghw.ParseDevice(address, modalias)
	if device == nil {
		return nil
	}
	class := device.Class.ID + device.Subclass.ID
	// ghw cuts the IDs out without looking at them.
	for _, id := range []string{class, device.Vendor.ID, device.Product.ID, device.Subsystem.VendorID, device.Subsystem.ID} {
		if len(id) != 4 || strings.Trim(id, "0123456789abcdef") != "" {
			return nil
		}
	}
	return map[string]string{
		"class": class, "vendor": device.Vendor.ID, "device": device.Product.ID,
		"subsystem_vendor": device.Subsystem.VendorID, "subsystem_device": device.Subsystem.ID,
	}
}
