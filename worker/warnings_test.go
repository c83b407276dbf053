package worker

import (
	"strings"
	"testing"

	"github.com/holdfast-k8s/holdfast/internal/hosttest"
)

func TestOptionsThatCanMatchNothingGetAWarning(t *testing.T) {
	cfg := DefaultConfig()
	cfg.Sources.PCI.DeviceClassWhitelist = []string{"0x03", "030200", "0B40"}
	cfg.Sources.Kernel.ConfigOpts = []string{"CONFIG_NO_HZ", "PREEMPT"}
	found, err := Detect(t.Context(), cfg, hosttest.New(t, nil), "node")
	text := strings.Join(found.Warnings, "\n")
	for _, want := range []string{`"0x03" matches no device`, `"030200" matches no device`, "write NO_HZ, not CONFIG_NO_HZ"} {
		if err != nil || len(found.Warnings) != 3 || !strings.Contains(text, want) {
			t.Errorf("want %s, got %s, %v", want, text, err)
		}
	}
}
