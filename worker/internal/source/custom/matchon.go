package custom

import (
	"maps"
	"slices"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/config"
)

const matchOnAdvice = "matchOn is retired: use labels with matchFeatures or matchAny"

// matchOnEntry is one alternative of a matchOn. All its conditions must hold.
type matchOnEntry struct {
	PCI      config.Value `json:"pciId"`
	USB      config.Value `json:"usbId"`
	Modules  config.Value `json:"loadedKMod"`
	CPU      config.Value `json:"cpuId"`
	Options  config.Value `json:"kConfig"`
	NodeName config.Value `json:"nodename"`
}

// translate gives spec the label and the conditions that matchOn stands for, or says why that is not clear.
func translate(spec *nfd.Rule, matchOn config.Value, value *string) error {
	var entries []matchOnEntry
	switch err := matchOn.Decode(&entries); {
	case err != nil:
		return err
	case len(entries) == 0:
		return matchOn.Errorf("it has no conditions")
	case spec.Name == "":
		return matchOn.Errorf("the rule has no name to make a label of")
	case len(spec.Labels)+len(spec.LabelsTemplate)+len(spec.Vars)+len(spec.VarsTemplate)+len(spec.MatchFeatures)+len(spec.MatchAny) > 0:
		return matchOn.Errorf("it goes only with name and value")
	}
	for _, entry := range entries {
		matcher, err := entry.terms()
		if err != nil {
			return err
		}
		if matcher == nil {
			return matchOn.Errorf("an entry has no conditions")
		}
		spec.MatchAny = append(spec.MatchAny, nfd.MatchAnyElem{MatchFeatures: matcher})
	}
	key := spec.Name
	if !strings.Contains(key, "/") {
		key = nfd.FeatureLabelNs + "/custom-" + key
	}
	spec.Labels = map[string]string{key: "true"}
	if value != nil {
		spec.Labels[key] = *value
	}
	return nil
}

func (e matchOnEntry) terms() (matcher nfd.FeatureMatcher, err error) {
	for _, condition := range []struct {
		feature string
		written config.Value
		read    func(config.Value) (expressions, error)
	}{
		{"pci.device", e.PCI, deviceIDs("class", "vendor", "device", "subsystem_vendor", "subsystem_device")},
		{"usb.device", e.USB, deviceIDs("class", "vendor", "device", "serial")},
		{"kernel.loadedmodule", e.Modules, elements},
		{"cpu.cpuid", e.CPU, elements},
		{"kernel.config", e.Options, kernelOptions},
		{"system.name", e.NodeName, nodeNames},
	} {
		if !condition.written.IsSet() {
			continue
		}
		set, err := condition.read(condition.written)
		if err != nil {
			return nil, err
		}
		if len(set) == 0 {
			return nil, condition.written.Errorf("it is empty")
		}
		matcher = append(matcher, nfd.FeatureMatcherTerm{Feature: condition.feature, MatchExpressions: (*nfd.MatchExpressionSet)(&set)})
	}
	return matcher, nil
}

func deviceIDs(valid ...string) func(config.Value) (expressions, error) {
	return func(from config.Value) (expressions, error) {
		var written map[string]values
		if err := from.Decode(&written); err != nil {
			return nil, err
		}
		set := expressions{}
		for _, key := range slices.Sorted(maps.Keys(written)) {
			if !slices.Contains(valid, key) {
				return nil, from.Find(key).Errorf("unknown key%s", config.Suggest(key, valid))
			}
			set[key] = &nfd.MatchExpression{Op: nfd.MatchIn, Value: nfd.MatchValue(written[key])}
		}
		return set, nil
	}
}

func elements(from config.Value) (set expressions, err error) {
	if err = from.Decode(new([]string)); err == nil {
		err = from.Decode(&set)
	}
	return set, err
}

// kernelOptions takes an option without a value to mean built in or a module.
func kernelOptions(from config.Value) (expressions, error) {
	set, err := elements(from)
	for _, e := range set {
		if e.Op == nfd.MatchExists {
			e.Op, e.Value = nfd.MatchIn, []string{"y", "m"}
		}
	}
	return set, err
}

func nodeNames(from config.Value) (expressions, error) {
	var patterns values
	err := from.Decode(&patterns)
	if slices.Contains(patterns, "") {
		err = from.Errorf("an empty pattern would match every node")
	}
	return expressions{"nodename": {Op: nfd.MatchInRegexp, Value: nfd.MatchValue(patterns)}}, err
}
