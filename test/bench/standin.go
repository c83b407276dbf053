package main

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
)

// standInReport has about the shape and size of a GPU server's.
func standInReport() nfd.NodeFeatureSpec {
	names := func(prefix string, count int) (names []string) {
		for i := range count {
			names = append(names, fmt.Sprint(prefix, i))
		}
		return names
	}
	spec := nfd.NodeFeatureSpec{Features: *nfd.NewFeatures(), Labels: map[string]string{}}
	spec.Features.Flags["cpu.cpuid"] = nfd.NewFlagFeatures(names("FLAG", 58)...)
	spec.Features.Flags["kernel.loadedmodule"] = nfd.NewFlagFeatures(names("module", 150)...)
	spec.Features.Flags["kernel.enabledmodule"] = nfd.NewFlagFeatures(names("module", 330)...)
	for _, flag := range names("FLAG", 58) {
		spec.Labels[nfd.FeatureLabelNs+"/cpu-cpuid."+flag] = "true"
	}
	config := map[string]string{}
	for _, option := range names("KERNEL_OPTION_", 5500) {
		config[option] = "y"
	}
	spec.Features.Attributes[api.SharedFeature] = nfd.NewAttributeFeatures(config)
	var devices []nfd.InstanceFeature
	for _, device := range names("10", 30) {
		devices = append(devices, nfd.InstanceFeature{Attributes: map[string]string{
			"class": "0302", "vendor": "10de", "device": device, "subsystem_vendor": "10de", "subsystem_device": device,
		}})
	}
	spec.Features.Instances["pci.device"] = nfd.NewInstanceFeatures(devices...)
	return spec
}

// standInRules are as many as the vendors', and a few of them match.
func standInRules() (list nfd.NodeFeatureRuleList) {
	for i := range 27 {
		list.Items = append(list.Items, *newRule(fmt.Sprint("vendor-", i), "pci.device", "device", fmt.Sprint("10", 10*i)))
	}
	return list
}

// newRule gives the label ruleLabel(name) where an element of a feature has a value.
func newRule(name, feature, element, value string) *nfd.NodeFeatureRule {
	return &nfd.NodeFeatureRule{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: nfd.NodeFeatureRuleSpec{Rules: []nfd.Rule{{
		Name: name, Labels: map[string]string{ruleLabel(name): "true"},
		MatchFeatures: nfd.FeatureMatcher{{Feature: feature, MatchExpressions: &nfd.MatchExpressionSet{element: {Op: nfd.MatchIn, Value: []string{value}}}}},
	}}}}
}

func ruleLabel(name string) string { return "bench.example/" + name }
