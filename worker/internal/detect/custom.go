package detect

import (
	"slices"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
)

// addCustomLabels adds the labels that the custom source always has.
func (d *Detector) addCustomLabels(result *Result) {
	label := func(input, name string) {
		result.addLabels(input, "", map[string]string{name: "true"}, d.options.LabelWhiteList)
	}
	features := result.Spec.Features
	if len(features.Instances["network.rdma"].Elements) > 0 {
		label("network.rdma", "rdma.capable")
	}
	if slices.ContainsFunc(features.Instances["pci.device"].Elements, func(device nfd.InstanceFeature) bool { return device.Attributes["vendor"] == "15b3" }) {
		label("pci.device", "rdma.capable")
	}
	modules := features.Flags["kernel.loadedmodule"].Elements
	_, verbs := modules["ib_uverbs"]
	if _, connections := modules["rdma_ucm"]; verbs && connections {
		label("kernel.loadedmodule", "rdma.available")
	}
}
