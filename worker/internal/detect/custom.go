package detect

import (
	"slices"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/custom"
)

func newRuleFiles(host hostfs.FS, options Options) *folder[custom.File] {
	return &folder[custom.File]{
		host: host, dir: custom.Folder, input: api.CustomFiles, options: options,
		maxFileSize: custom.MaxFileSize, parse: custom.Parse, nested: true,
	}
}

// addCustomLabels runs the custom rules over the features that result has.
func (d *Detector) addCustomLabels(result *Result) {
	run := custom.NewRun(&result.Spec.Features, result.Provenance)
	files := d.ruleFiles
	files.addFaults(result)
	run.Evaluate(api.CustomRules, d.options.CustomRules)
	result.Warnings = append(result.Warnings, custom.Warnings(d.options.CustomRules)...)
	if files.fault != nil && !files.listed {
		run.Miss(api.CustomFiles)
	}
	for _, name := range files.names() {
		switch file := files.files[name]; {
		case file.content != nil:
			run.Evaluate(files.inputOf(name), file.content.Rules)
			warnings := slices.Concat(file.content.Warnings, custom.Warnings(file.content.Rules))
			result.Warnings = append(result.Warnings, warnings[:min(len(warnings), maxFileWarnings)]...)
		case file.fault != nil:
			run.Miss(files.inputOf(name))
		}
	}
	d.addOutputs(result, run)
}

func (d *Detector) addOutputs(result *Result, run *custom.Run) {
	for _, output := range run.Outputs() {
		result.addFault(output.Input, output.Fault, false)
		result.addLabels(output.Input, "", output.Labels, d.options.LabelWhiteList)
		for key, reason := range output.Dropped {
			result.Dropped[key] = output.Input + ": " + reason
		}
		if output.Uses != nil {
			result.Provenance.Uses = orEmpty(result.Provenance.Uses)
			result.Provenance.Uses[output.Input] = output.Uses
		}
	}
}
