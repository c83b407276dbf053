package numa

import (
	"fmt"
	"regexp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
)

var memTotal = regexp.MustCompile(`MemTotal:\s+(\d{1,15}) kB`)

// memory returns a node's bytes of memory and of each size of huge page, under the kubelet's names.
func memory(node hostfs.FS) (map[string]int64, error) {
	p, bytes := node.Probe(), map[string]int64{}
	if text, found := p.Text("meminfo"); found {
		total := memTotal.FindStringSubmatch(text)
		if total == nil {
			return nil, fmt.Errorf("its meminfo has no MemTotal: %.60q", text)
		}
		kibibytes, _ := strconv.ParseInt(total[1], 10, 64)
		bytes[string(corev1.ResourceMemory)] = kibibytes << 10
	}
	pools, _ := p.List("hugepages")
	for _, pool := range pools {
		var kibibytes int64
		if _, err := fmt.Sscanf(pool, "hugepages-%dkB", &kibibytes); err != nil {
			continue
		}
		if pages, found := p.Int("hugepages/" + pool + "/nr_hugepages"); found {
			size := resource.NewQuantity(kibibytes<<10, resource.BinarySI)
			bytes[corev1.ResourceHugePagesPrefix+size.String()] = pages * size.Value()
		}
	}
	return bytes, p.Err()
}
