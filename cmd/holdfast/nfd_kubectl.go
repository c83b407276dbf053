package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/inspect"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
	"github.com/holdfast-k8s/holdfast/internal/rulefile"
	"github.com/holdfast-k8s/holdfast/internal/rules"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
	"github.com/holdfast-k8s/holdfast/master"
)

// nfdPlugin has the flags, output and exit codes of NFD's kubectl plugin.
type nfdPlugin struct {
	site                       siteFlags
	ruleFile, reportFile, node string
}

func newKubectlNFDCommand() *cobra.Command {
	var f nfdPlugin
	root := &cobra.Command{
		Short:   "NFD's commands for rules. `holdfast rule` does more",
		Example: "  kubectl nfd validate -f rule.yaml",
	}
	add := func(use, short, example string, run func(*cobra.Command, *nfd.NodeFeatureRule) error) *cobra.Command {
		cmd := &cobra.Command{Use: use, Short: short, Example: "  kubectl nfd " + example, RunE: func(cmd *cobra.Command, _ []string) error {
			object, err := f.readRule(cmd)
			if err != nil {
				return err
			}
			return run(cmd, object)
		}}
		cmd.Flags().StringVarP(&f.ruleFile, "nodefeaturerule-file", "f", "", "the `file` with a NodeFeatureRule")
		_ = cmd.MarkFlagRequired("nodefeaturerule-file")
		root.AddCommand(cmd)
		return cmd
	}
	add("validate", "Check a NodeFeatureRule", "validate -f rule.yaml", f.validate)
	dryRun := add("dryrun", "Run a NodeFeatureRule on a NodeFeature file", "dryrun -f rule.yaml -n features.yaml", f.dryRun)
	dryRun.Flags().StringVarP(&f.reportFile, "nodefeature-file", "n", "", "the `file` with a NodeFeature")
	test := add("test", "Run a NodeFeatureRule on a live node", "test -f rule.yaml -n gpu-7", f.test)
	test.Flags().StringVarP(&f.node, "nodename", "n", "", "the node's `name`")
	test.Flags().StringVarP(&f.site.kubeconfig, "kubeconfig", "k", "", "kubeconfig `file`")
	_, _ = dryRun.MarkFlagRequired("nodefeature-file"), test.MarkFlagRequired("nodename")
	return root
}

// readRule is as lenient as NFD is.
func (f *nfdPlugin) readRule(cmd *cobra.Command) (*nfd.NodeFeatureRule, error) {
	file, err := readInput(cmd, f.ruleFile)
	if err != nil {
		return nil, err
	}
	object := &nfd.NodeFeatureRule{}
	if err := yaml.Unmarshal(file.Text, object); err != nil {
		return nil, fmt.Errorf("%s: %w", file.Origin, err)
	}
	return object, nil
}

func (f *nfdPlugin) validate(cmd *cobra.Command, object *nfd.NodeFeatureRule) error {
	var faults []error
	set := plan.NewRuleSet(object, nil)
	for i, rule := range set.Rules {
		if rule.Spec.Name == "" {
			faults = append(faults, fmt.Errorf("rule %d has no name", i))
		}
		if rule.Invalid != nil {
			faults = append(faults, fmt.Errorf("rule %q: %w", rule.Spec.Name, rule.Invalid))
		}
		terms := slices.Clone(rule.Spec.MatchFeatures)
		for _, entry := range rule.Spec.MatchAny {
			terms = append(terms, entry.MatchFeatures...)
		}
		for _, term := range terms {
			if strings.Count(term.Feature, ".") != 1 {
				faults = append(faults, fmt.Errorf("rule %q: the feature %q is not SOURCE.NAME", rule.Spec.Name, term.Feature))
			}
		}
		for _, bad := range new(plan.Settings).BadOutputs(rule, set.Origins[i]) {
			faults = append(faults, fmt.Errorf("rule %q: %s: %w", rule.Spec.Name, bad.Key, bad.Cause))
		}
	}
	return conclusion{subject: "NodeFeatureRule " + f.ruleFile}.draw(cmd, faults)
}

// conclusion is the last line: the subject, whether it is valid, and what for.
type conclusion struct{ subject, object string }

func (c conclusion) draw(cmd *cobra.Command, faults []error) error {
	verdict := "is valid"
	if len(faults) > 0 {
		verdict = "is not valid"
	}
	cmd.Println(strings.TrimSuffix(c.subject+" "+verdict+" for "+c.object, " for "))
	return errors.Join(faults...)
}

func (f *nfdPlugin) dryRun(cmd *cobra.Command, object *nfd.NodeFeatureRule) error {
	file, err := readInput(cmd, f.reportFile)
	if err != nil {
		return err
	}
	specs, err := rulefile.ReadReports(file.Origin, file.Text)
	if err != nil {
		return err
	}
	return runAsNFD(cmd, object, specs, conclusion{fmt.Sprintf("NodeFeatureRule %q", f.ruleFile), fmt.Sprintf("NodeFeature %q", f.reportFile)})
}

func (f *nfdPlugin) test(cmd *cobra.Command, object *nfd.NodeFeatureRule) error {
	f.site.quiet = true
	return f.site.withSnapshot(cmd, []string{f.node}, func(s *inspect.Snapshot) error {
		features, _, err := s.Features(cmd.Context())
		if err != nil {
			return err
		}
		return runAsNFD(cmd, object, []nfd.NodeFeatureSpec{{Features: features}}, conclusion{"NodeFeatureRule", "Node " + f.node})
	})
}

func runAsNFD(cmd *cobra.Command, object *nfd.NodeFeatureRule, specs []nfd.NodeFeatureSpec, end conclusion) error {
	site := inspect.Site{Installation: &inspect.Installation{}, MasterConfig: master.DefaultConfig()}
	site.MasterConfig.EnableTaints = true
	for i := range specs {
		specs[i].Labels = nil
	}
	results, err := site.Offline("test", specs, api.Provenance{}).Try(cmd.Context(), []*nfd.NodeFeatureRule{object}, nil)
	if err != nil {
		return err
	}
	var faults, refused []error
	lines := map[string]map[string]string{}
	for _, r := range results {
		cmd.Printf("Processing rule:  %s\n", terminal.Printable(r.Rule))
		if r.State == rules.Failed {
			faults = append(faults, fmt.Errorf("rule %q: %s", r.Rule, r.Cause))
		}
		for _, e := range r.Outputs {
			switch fault := fmt.Errorf("%s %s: %s", e.Kind, e.Key, e.Cause); {
			case e.Action == inspect.Refuse && strings.Contains(e.Cause, plan.ErrNoSuchAttribute.Error()):
				faults = append(faults, fault)
			case e.Action == inspect.Refuse:
				refused = append(refused, fault)
			case lines[e.Kind] == nil:
				lines[e.Kind] = map[string]string{}
				fallthrough
			default:
				lines[e.Kind][e.Key] = e.To
			}
		}
	}
	printAsNFD(cmd, lines, refused)
	return end.draw(cmd, faults)
}

func printAsNFD(cmd *cobra.Command, outputs map[string]map[string]string, refused []error) {
	for _, part := range []struct {
		kind  ledger.Kind
		title string
	}{{ledger.Taint, "Taints"}, {ledger.Label, "Labels"}, {ledger.Resource, "Extended Resources"}, {ledger.Annotation, "Annotations"}} {
		values := outputs[part.kind.String()]
		if len(values) > 0 {
			cmd.Printf("***\t%s\t***\n", part.title)
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			line := key + "=" + values[key]
			if part.kind == ledger.Taint {
				line = strings.TrimPrefix(spellKey(part.kind.String(), key, values[key]), "taint ")
			}
			cmd.Println(terminal.Printable(line))
		}
	}
	if len(refused) > 0 {
		cmd.Println("\t-Validation errors-")
	}
	for _, fault := range refused {
		cmd.Println(terminal.Printable(fault.Error()))
	}
}
