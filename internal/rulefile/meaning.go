package rulefile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
	"github.com/holdfast-k8s/holdfast/internal/rules"
)

func (r *Reader) checkIdentity(node *yaml.Node) {
	if version, want := find(node, "apiVersion"), nfd.SchemeGroupVersion.String(); version.Value != want {
		r.errorf(version, "apiVersion must be %s", want)
	}
	name := resolve(find(node, "metadata", "name"))
	if name.Value == "" {
		r.errorf(name, "metadata.name is missing")
		return
	}
	if len(validation.IsDNS1123Subdomain(name.Value)) > 0 {
		r.errorf(name, "the name %q may have only lower-case letters, digits, '-' and '.'", name.Value)
	}
	id := find(node, "kind").Value + " " + strings.TrimPrefix(find(node, "metadata", "namespace").Value+"/"+name.Value, "/")
	if earlier, found := r.seen[id]; found {
		r.warnf(name, "this replaces the %s at %s", id, earlier)
	} else if r.seen == nil {
		r.seen = map[string]string{}
	}
	r.seen[id] = fmt.Sprintf("%s:%d", r.file, name.Line)
}

func (r *Reader) checkMetadata(node *yaml.Node, meta metav1.ObjectMeta) {
	for name, faults := range map[string]field.ErrorList{
		"labels":      metavalidation.ValidateLabels(meta.Labels, field.NewPath("metadata", "labels")),
		"annotations": apivalidation.ValidateAnnotations(meta.Annotations, field.NewPath("metadata", "annotations")),
		"finalizers":  apivalidation.ValidateFinalizers(meta.Finalizers, field.NewPath("metadata", "finalizers")),
	} {
		for _, fault := range faults {
			r.errorf(find(node, "metadata", name), "%v", fault)
		}
	}
}

func (r *Reader) checkRules(node *yaml.Node, object *nfd.NodeFeatureRule) {
	if r.NamesOnly {
		return
	}
	r.checkMetadata(node, object.ObjectMeta)
	set := plan.NewRuleSet(object, nil)
	for i, rule := range set.Rules {
		at := find(node, "spec", "rules", strconv.Itoa(i))
		r.checkRule(at, rule)
		for _, bad := range r.Settings.BadOutputs(rule, set.Origins[i]) {
			r.errorf(findOutput(at, bad.Key), "no node can get %s: %v", bad.Key, bad.Cause)
			r.Problems[len(r.Problems)-1].ByConfig = r.Settings.Permits(bad.Key, set.Origins[i]) != nil
		}
	}
}

func findOutput(rule *yaml.Node, key ledger.Key) *yaml.Node {
	outputs := find(rule, [...]string{"labels", "annotations", "extendedResources", "taints"}[key.Kind])
	if found := find(outputs, key.Name); found != outputs {
		return found
	}
	return find(outputs, strings.TrimPrefix(key.Name, ledger.DefaultPrefix))
}

func (r *Reader) checkGroup(node *yaml.Node, object *nfd.NodeFeatureGroup) {
	if r.NamesOnly {
		return
	}
	r.checkMetadata(node, object.ObjectMeta)
	group, annotations := r.Settings.NewGroup(object, nil), find(node, "metadata", "annotations")
	if group.Invalid != nil {
		r.errorf(annotations, "%v", group.Invalid)
	}
	for _, bad := range r.Settings.BadLabels(group) {
		r.errorf(annotations, "no node can get %s: %v", bad.Key, bad.Cause)
		r.Problems[len(r.Problems)-1].ByConfig = true
	}
	for i, rule := range group.Rules {
		r.checkRule(find(node, "spec", "featureGroupRules", strconv.Itoa(i)), rule)
	}
}

func (r *Reader) checkRule(node *yaml.Node, rule *rules.Rule) {
	if fault := rule.Invalid; fault != nil {
		// A fault in the shape is reported already, and better.
		at := find(node, fault.Path()...)
		if !slices.ContainsFunc(r.Problems, func(p Problem) bool { return p.File == r.file && p.Line >= at.Line && p.Line <= lastLine(at) }) {
			r.errorf(at, "rule %q: %v", rule.Spec.Name, fault)
		}
	}
	r.checkFeatures(find(node, "matchFeatures"), rule.Spec.MatchFeatures)
	for i, entry := range rule.Spec.MatchAny {
		r.checkFeatures(find(node, "matchAny", strconv.Itoa(i), "matchFeatures"), entry.MatchFeatures)
	}
}

func lastLine(node *yaml.Node) int {
	for len(node.Content) > 0 {
		node = node.Content[len(node.Content)-1]
	}
	return node.Line
}

// checkFeatures cannot know the features of third parties, so only a near miss of a worker's is an error.
func (r *Reader) checkFeatures(node *yaml.Node, terms nfd.FeatureMatcher) {
	known := append(slices.Clone(r.Features), rules.Backreferences)
	for i, term := range terms {
		name, at := strings.ToLower(term.Feature), find(node, strconv.Itoa(i), "feature")
		source, _, _ := strings.Cut(name, ".")
		ofSource := slices.DeleteFunc(slices.Clone(known), func(feature string) bool { return !strings.HasPrefix(feature, source+".") })
		switch near := config.Nearest(name, known); {
		case name == "" || slices.Contains(known, name):
		case near != "" && (len(ofSource) > 0 || config.Distance(name, near) <= 2):
			r.errorf(at, "unknown feature %q; did you mean %q?", term.Feature, near)
		case len(ofSource) > 0:
			r.warnf(at, "no worker has the feature %q (they have: %s)", term.Feature, strings.Join(ofSource, ", "))
		default:
			r.warnf(at, "no worker has the feature %q, so it must come from a third party's NodeFeature", term.Feature)
		}
	}
}
