package inspect

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
	"github.com/holdfast-k8s/holdfast/internal/rules"
	"github.com/holdfast-k8s/holdfast/worker"
)

// workerInquiry looks into the labels that a worker makes itself.
type workerInquiry struct {
	config   worker.Config
	report   *plan.Report
	replayer worker.Replayer
	replay   worker.Detection
}

func newWorkerInquiry(cfg worker.Config, report *plan.Report, trace func(ledger.Origin, *rules.Rule, *rules.Scope)) (*workerInquiry, error) {
	replayer, err := worker.NewReplayer(cfg)
	if err != nil {
		return nil, err
	}
	replay := replayer.Replay(&report.Spec, report.Provenance, func(input string, rule *rules.Rule, scope *rules.Scope) {
		trace(ledger.WorkerInput(input), rule, scope)
	})
	return &workerInquiry{cfg, report, replayer, replay}, nil
}

// elementsBehind returns the elements of a feature that make a label, each by itself.
func (w *workerInquiry) elementsBehind(key ledger.Key, input string) (saw []string) {
	features := w.report.Spec.Features
	if api.Covers(api.FeatureFiles, input) {
		input = api.LocalLabel
	}
	// Labels are named after their flag or attribute, which spares a trial of each of thousands.
	named := func(element string) bool {
		return key.Name == element || slices.ContainsFunc([]string{".", "-", "/"}, func(before string) bool { return strings.HasSuffix(key.Name, before+element) })
	}
	for _, flag := range slices.Sorted(maps.Keys(features.Flags[input].Elements)) {
		if named(flag) {
			saw = append(saw, flag)
		}
	}
	attributes := features.Attributes[input].Elements
	own := maps.Clone(attributes)
	if maps.DeleteFunc(own, func(name, _ string) bool { return !named(name) }); len(own) == 0 && len(saw) == 0 && len(attributes) <= 8 {
		own = attributes
	}
	saw = append(saw, Pairs(own)...)
	for _, instance := range features.Instances[input].Elements {
		alone := nfd.NodeFeatureSpec{Features: nfd.Features{Instances: map[string]nfd.InstanceFeatureSet{input: nfd.NewInstanceFeatures(instance)}}}
		if _, makes := w.replayer.Replay(&alone, api.Provenance{}, nil).Spec.Labels[key.Name]; makes {
			saw = append(saw, strings.Join(Pairs(instance.Attributes), " "))
		}
	}
	return slices.Compact(saw)
}

// Pairs returns attributes as NAME=VALUE, sorted.
func Pairs(attributes map[string]string) (pairs []string) {
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		value := attributes[name]
		if value == "" || strings.Contains(value, " ") {
			value = strconv.Quote(value)
		}
		pairs = append(pairs, name+"="+value)
	}
	return pairs
}

// leftOut finds a label that the worker has dropped, or would make but for one of its settings.
func (w *workerInquiry) leftOut(label string) (Source, bool) {
	for _, name := range []string{label, strings.TrimPrefix(label, ledger.DefaultPrefix)} {
		if _, reported := w.report.Spec.Labels[name]; reported {
			return Source{}, false
		}
		if reason, dropped := w.replay.Dropped[name]; dropped {
			input, cause, _ := strings.Cut(reason, ": ")
			return Source{Origin: ledger.WorkerInput(input), Verdict: Refused, Cause: cause}, true
		}
	}
	cfg := w.config
	for _, step := range loosenings(label) {
		step.loosen(&cfg)
		replayer, err := worker.NewReplayer(cfg)
		if err != nil {
			break
		}
		replay := replayer.Replay(&w.report.Spec, w.report.Provenance, nil)
		for _, name := range []string{label, strings.TrimPrefix(label, ledger.DefaultPrefix)} {
			if value, made := replay.Spec.Labels[name]; made {
				return Source{Origin: ledger.WorkerInput(replay.Provenance.Labels[name]), Verdict: Refused, Value: value, Cause: "the worker's " + step.setting + " leaves it out"}, true
			}
		}
	}
	return w.absentHardware(label)
}

type loosening struct {
	setting string
	loosen  func(*worker.Config)
}

func loosenings(label string) []loosening {
	_, option, _ := strings.Cut(label, "kernel-config.")
	return []loosening{
		{"core.labelSources", func(c *worker.Config) { c.Core.LabelSources, c.Core.Sources = []string{"all"}, nil }},
		{"core.labelWhiteList", func(c *worker.Config) { c.Core.LabelWhiteList = config.Regexp{} }},
		{"sources.cpu.cpuid", func(c *worker.Config) {
			c.Sources.CPU.CPUID.AttributeBlacklist, c.Sources.CPU.CPUID.AttributeWhitelist = nil, nil
		}},
		{"sources.kernel.configOpts", func(c *worker.Config) { c.Sources.Kernel.ConfigOpts = []string{option} }},
		{"deviceClassWhitelist", func(c *worker.Config) {
			everyClass := strings.Split("0123456789abcdef", "")
			c.Sources.PCI.DeviceClassWhitelist, c.Sources.USB.DeviceClassWhitelist = everyClass, everyClass
		}},
		{"deviceLabelFields", func(c *worker.Config) {
			// Labels name a vendor, a class and a vendor, or those and a device.
			fields := [][]string{{"vendor"}, {"class", "vendor"}, {"class", "vendor", "device"}}[min(strings.Count(label, "_"), 2)]
			c.Sources.PCI.DeviceLabelFields, c.Sources.USB.DeviceLabelFields = fields, fields
		}},
	}
}

// rdmaLabels are the built-in labels that do not have the name of a source.
var rdmaLabels = map[string]string{
	"rdma.capable":   "an RDMA device, or a PCI device of vendor 15b3",
	"rdma.available": "the modules ib_uverbs and rdma_ucm to be loaded",
}

// absentHardware speaks for a label in the name of a built-in source, which no setting would bring about.
func (w *workerInquiry) absentHardware(label string) (Source, bool) {
	name, builtIn := strings.CutPrefix(label, ledger.DefaultPrefix)
	if needs, found := rdmaLabels[name]; found && builtIn {
		return Source{Origin: ledger.WorkerInput(api.CustomRules), Verdict: Verdict(rules.NoMatch.String()), Cause: "it needs " + needs}, true
	}
	source, _, _ := strings.Cut(name, "-")
	if !builtIn || !slices.ContainsFunc(w.replayer.Published(), func(feature string) bool { return strings.HasPrefix(feature, source+".") }) {
		return Source{}, false
	}
	s := Source{Origin: ledger.WorkerInput(source), Verdict: Verdict(rules.NoMatch.String()), Cause: "nothing that the worker found makes this label"}
	var similar []string
	for key := range w.report.Spec.Labels {
		if short := strings.TrimPrefix(key, ledger.DefaultPrefix); strings.HasPrefix(short, source+"-") {
			similar = append(similar, short)
		}
	}
	slices.Sort(similar)
	if near := config.Nearest(name, similar); near != "" {
		s.Cause += "; the nearest that it makes is " + near
	}
	unknown := w.report.Provenance.Unknown
	for _, input := range slices.Sorted(maps.Keys(unknown)) {
		if strings.HasPrefix(input, source+".") {
			s.Verdict, s.Cause = Verdict(rules.Unknown.String()), input+" cannot be read: "+unknown[input]
			break
		}
	}
	return s, true
}
