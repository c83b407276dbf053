package custom

import (
	"slices"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

const mellanox = "15b3"

// addRDMA gives the labels that the custom source always has. The input of each is the feature behind it.
func (r *Run) addRDMA(features *nfd.Features, unknown map[string]string) {
	modules := features.Flags["kernel.loadedmodule"].Elements
	_, verbs := modules["ib_uverbs"]
	_, connections := modules["rdma_ucm"]
	for _, test := range []struct {
		feature, label string
		passed         bool
	}{
		{"network.rdma", "rdma.capable", len(features.Instances["network.rdma"].Elements) > 0},
		{"pci.device", "rdma.capable", slices.ContainsFunc(features.Instances["pci.device"].Elements,
			func(device nfd.InstanceFeature) bool { return device.Attributes["vendor"] == mellanox })},
		{"kernel.loadedmodule", "rdma.available", verbs && connections},
	} {
		if test.passed {
			labels := map[string]string{test.label: "true"}
			r.scope.Remember(labels)
			r.outputs = append(r.outputs, Output{Input: test.feature, Labels: labels})
		} else if _, isUnknown := unknown[test.feature]; isUnknown {
			r.scope.Withhold(test.feature, func(name string, present bool) bool { return name == test.label && !present })
		}
	}
}
