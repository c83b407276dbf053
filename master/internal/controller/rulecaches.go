package controller

import (
	"cmp"
	"slices"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

func (c *caches) watchRules(client *kube.Client, options Options, to listener) {
	c.rules = kube.NewMirror(client.NodeFeatureRules(), kube.MirrorOptions[*nfd.NodeFeatureRule, plan.RuleSet]{
		Resource: api.NodeFeatureRules, PageSize: options.PageSize, MaxBackoff: maxWatchBackoff,
		Convert: func(object *nfd.NodeFeatureRule) *plan.RuleSet {
			return plan.NewRuleSet(object, c.rules.Get("", object.Name))
		},
		Changed: func(before, after *plan.RuleSet) {
			if after == nil {
				to.ruleSetDeleted(before.Name)
			}
			if before == nil || after == nil || before.Version != after.Version {
				to.rulesChanged()
			}
		},
		Listed: to.rulesChanged,
	})
	c.watchCRD(client, api.NodeFeatureRules, c.rules, to)
}

func (c *caches) watchGroups(client *kube.Client, options Options, to listener) {
	namespace := options.Settings.Namespace
	c.groups = kube.NewMirror(client.NodeFeatureGroups(namespace), kube.MirrorOptions[*nfd.NodeFeatureGroup, plan.Group]{
		Resource: api.NodeFeatureGroups, PageSize: options.PageSize, MaxBackoff: maxWatchBackoff,
		Convert: func(object *nfd.NodeFeatureGroup) *plan.Group {
			return options.Settings.NewGroup(object, c.groups.Get(namespace, object.Name))
		},
		Changed: func(before, after *plan.Group) {
			if before == nil || after == nil || before.Version != after.Version {
				to.rulesChanged()
			} else {
				to.trackGroups()
			}
		},
		Listed: to.rulesChanged,
	})
	c.watchCRD(client, api.NodeFeatureGroups, c.groups, to)
}

func (c *caches) sortedRuleSets() []*plan.RuleSet {
	sets := c.rules.List()
	slices.SortFunc(sets, func(a, b *plan.RuleSet) int { return cmp.Compare(a.Name, b.Name) })
	return sets
}

func (c *caches) sortedGroups() []*plan.Group {
	if c.groups == nil {
		return nil
	}
	groups := c.groups.List()
	slices.SortFunc(groups, func(a, b *plan.Group) int { return cmp.Compare(a.Name, b.Name) })
	return groups
}

// invalidRules counts the rules, and the groups' annotations, that do not compile.
func (c *caches) invalidRules() (count float64) {
	sets := c.rules.List()
	for _, group := range c.sortedGroups() {
		sets, count = append(sets, &group.RuleSet), count+oneIf(group.Invalid != nil)
	}
	for _, set := range sets {
		for _, rule := range set.Rules {
			count += oneIf(rule.Invalid != nil)
		}
	}
	return count
}
