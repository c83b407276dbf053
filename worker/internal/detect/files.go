package detect

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/local"
)

const (
	maxFileEntries  = 2000
	maxFileWarnings = 5
)

// featureFiles is the local source. Each file is an input of its own.
type featureFiles struct {
	folder[local.File]
	// labels has those of each file at the last pass, in the order of the files.
	labels []fileLabels
}

type fileLabels struct {
	input  string
	values map[string]string
}

func newFeatureFiles(host hostfs.FS, options Options) *featureFiles {
	return &featureFiles{folder: folder[local.File]{
		host: host, dir: local.Folder, input: api.FeatureFiles, options: options,
		maxFileSize: local.MaxFileSize, parse: parseFeatureFile, files: map[string]*folderFile[local.File]{},
	}}
}

func parseFeatureFile(_ string, data []byte) (local.File, error) {
	file, err := local.Parse(data)
	if len(file.Entries) > maxFileEntries {
		return local.File{}, fmt.Errorf("it has %d entries, and the limit is %d", len(file.Entries), maxFileEntries)
	}
	return file, err
}

// seed rebuilds each file from what an earlier report has of it: all but expiry times and overridden entries.
func (f *featureFiles) seed(spec *nfd.NodeFeatureSpec, p api.Provenance) {
	features, labels := spec.Features.Attributes[api.LocalFeature].Elements, spec.Features.Attributes[api.LocalLabel].Elements
	taken := map[string]bool{}
	for _, input := range slices.Backward(slices.Sorted(maps.Keys(p.Files))) {
		var file local.File
		for _, name := range p.Files[input] {
			value, isFeature := features[name]
			label, isLabel := labels[name]
			if !isLabel && p.Labels[name] == input {
				label, isLabel = spec.Labels[name], true
			}
			if isLabel {
				value = label
			}
			if !taken[name] {
				taken[name] = true
				file.Entries = append(file.Entries, local.Entry{Name: name, Value: value, NoFeature: !isFeature, NoLabel: !isLabel})
			}
		}
		// With nothing to go on, an unreadable file has to be unknown, not empty.
		if len(file.Entries) > 0 {
			f.files[strings.TrimPrefix(input, api.FeatureFiles+"/")] = &folderFile[local.File]{content: &file}
		}
	}
}

func (f *featureFiles) addFeatures(result *Result) {
	f.addFaults(result)
	features, labels := map[string]string{}, map[string]string{}
	result.Provenance.Files, f.labels = map[string][]string{}, nil
	now := f.options.Now()
	for input, file := range f.contents {
		for _, warning := range file.Warnings[:min(len(file.Warnings), maxFileWarnings)] {
			result.Warnings = append(result.Warnings, input+":"+warning)
		}
		if len(file.Entries) == 0 {
			continue
		}
		values := file.At(now)
		result.revisitBy(values.Until)
		maps.Copy(features, values.Features)
		maps.Copy(labels, values.Labels)
		f.labels = append(f.labels, fileLabels{input, values.Labels})
		maps.Copy(values.Features, values.Labels)
		result.Provenance.Files[input] = slices.Sorted(maps.Keys(values.Features))
	}
	result.addFeature(api.LocalFeature, source.Value{Attributes: features})
	result.addFeature(api.LocalLabel, source.Value{Attributes: labels})
}

func (f *featureFiles) addLabels(result *Result, whiteList *regexp.Regexp) {
	for _, file := range f.labels {
		result.addLabels(file.input, "", file.values, whiteList)
	}
}
