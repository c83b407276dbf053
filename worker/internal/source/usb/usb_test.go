package usb

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/holdfast-k8s/holdfast/internal/hosttest"
	"github.com/holdfast-k8s/holdfast/worker/internal/detecttest"
)

func TestDevices(t *testing.T) {
	const bus, camera = "sys/bus/usb/devices/", "sys/devices/usb1/1-1/"
	root := hosttest.New(t, hosttest.Files{
		bus + "1-1": "-> ../../../devices/usb1/1-1", bus + "1-1:1.0": "-> ../../../devices/usb1/1-1/1-1:1.0",
		camera + "bDeviceClass": "00\n", camera + "idVendor": "046d\n", camera + "idProduct": "0825\n", camera + "serial": " \n",
		camera + "1-1:1.0/bInterfaceClass": "0e", camera + "1-1:1.1/bInterfaceClass": "0e", camera + "1-1:1.2/bInterfaceClass": "01",
		bus + "usb1/bDeviceClass": "09", bus + "usb1/idVendor": "1d6b", bus + "usb1/idProduct": "0002", bus + "usb1/serial": "S",
	})
	video := map[string]string{"class": "0e", "vendor": "046d", "device": "0825"}
	want := []map[string]string{
		video, video, {"class": "01", "vendor": "046d", "device": "0825"}, {"class": "09", "vendor": "1d6b", "device": "0002", "serial": "S"},
	}
	detector := detecttest.Detector(t, root, New(DefaultConfig()))
	for faults, change := range []hosttest.Files{nil, {camera + "1-1:1.0/bInterfaceClass": hosttest.Broken}} {
		hosttest.Write(t, root, change)
		got := detector.Pass(t.Context())
		diff := cmp.Diff(want, detecttest.Instances(got, "usb.device")) +
			cmp.Diff(map[string]string{"usb-0e_046d_0825.present": "true"}, detecttest.Labels(got))
		if diff != "" || len(detecttest.Faults(got)) != faults {
			t.Errorf("faults %v\n%s", detecttest.Faults(got), diff)
		}
	}
	hosttest.Remove(t, root, "sys/bus/usb")
	got := detector.Pass(t.Context())
	if diff := cmp.Diff([]map[string]string{}, detecttest.Instances(got, "usb.device")); diff != "" || len(got.Spec.Labels) > 0 {
		t.Errorf("without USB: labels %v\n%s", got.Spec.Labels, diff)
	}
}
