package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/api/v1alpha1"
)

const (
	kernelCount     = 4
	optionalModules = 6
	nodesPerRack    = 20
	versionLabel    = nfd.FeatureLabelNs + "/kernel-version.full"
)

// fleet makes machines that differ from one report as those of a real cluster do.
type fleet struct {
	base    nfd.NodeFeatureSpec
	rules   nfd.NodeFeatureRuleList
	kernels []kernel
}

type kernel struct {
	release, setName string
	config           map[string]string
}

type machine struct {
	name   string
	kernel kernel
	spec   nfd.NodeFeatureSpec
}

func nodeName(i int) string { return fmt.Sprintf("node-%05d", i) }

func loadFleet(inputs string, log io.Writer) (*fleet, error) {
	f := &fleet{}
	err := errors.Join(
		load(filepath.Join(inputs, "hosts/gpu-server.report.json"), &f.base, standInReport, log),
		load(filepath.Join(inputs, "rule-cases/vendor-rules.json"), &f.rules, standInRules, log))
	if err != nil {
		return nil, err
	}
	for i := range kernelCount {
		k := kernel{release: fmt.Sprintf("6.1.0-%d-amd64", 60+i), config: map[string]string{}}
		maps.Copy(k.config, f.base.Features.Attributes[api.SharedFeature].Elements)
		k.config["BUILD_SALT"] = k.release
		k.setName = v1alpha1.FeatureSetSpec{Feature: api.SharedFeature, Elements: k.config}.Name()
		f.kernels = append(f.kernels, k)
	}
	return f, nil
}

func load[T any](file string, into *T, standIn func() T, log io.Writer) error {
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		*into = standIn()
		_, err = fmt.Fprintf(log, "%s is absent, so a generated stand-in is used.\n", file)
		return err
	}
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

// machine has one of several kernels, one of 64 sets of modules, a rack, and a name, disk and link of its own.
func (f *fleet) machine(i int) machine {
	m := machine{name: nodeName(i), kernel: f.kernels[i%kernelCount]}
	features := *nfd.NewFeatures()
	maps.Copy(features.Flags, f.base.Features.Flags)
	maps.Copy(features.Attributes, f.base.Features.Attributes)
	maps.Copy(features.Instances, f.base.Features.Instances)
	for _, name := range []string{"kernel.loadedmodule", "kernel.enabledmodule"} {
		modules := slices.Collect(maps.Keys(features.Flags[name].Elements))
		for bit := range optionalModules {
			if i/kernelCount>>bit&1 == 1 {
				modules = append(modules, fmt.Sprint("optional", bit))
			}
		}
		features.Flags[name] = nfd.NewFlagFeatures(modules...)
	}
	features.Attributes[api.SharedFeature] = nfd.NewAttributeFeatures(m.kernel.config)
	features.Attributes["kernel.version"] = nfd.NewAttributeFeatures(map[string]string{"full": m.kernel.release, "major": "6", "minor": "1", "revision": "0"})
	features.Attributes["system.name"] = nfd.NewAttributeFeatures(map[string]string{"nodename": m.name})
	features.Instances["storage.block"] = nfd.NewInstanceFeatures(nfd.InstanceFeature{Attributes: map[string]string{"name": "sda", "size": fmt.Sprint(1<<40 + i)}})
	features.Instances["network.virtual"] = nfd.NewInstanceFeatures(nfd.InstanceFeature{Attributes: map[string]string{"name": fmt.Sprint("br-", i)}})
	m.spec = nfd.NodeFeatureSpec{Features: features, Labels: map[string]string{}}
	maps.Copy(m.spec.Labels, f.base.Labels)
	m.spec.Labels[versionLabel] = m.kernel.release
	m.spec.Labels[nfd.FeatureLabelNs+"/rack"] = fmt.Sprint("r", i/nodesPerRack)
	return m
}

func newNode(name string) *corev1.Node {
	capacity := corev1.ResourceList{"cpu": resource.MustParse("64"), "memory": resource.MustParse("256Gi"), "pods": resource.MustParse("110")}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"},
			Annotations: map[string]string{"volumes.kubernetes.io/controller-managed-attach-detach": "true"},
		},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"}},
			NodeInfo:   corev1.NodeSystemInfo{BootID: bootID, SystemUUID: "uuid-of-" + name},
		},
	}
}
