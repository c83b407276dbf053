package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
	"github.com/holdfast-k8s/holdfast/internal/rules"
)

// review remembers what has been said of each version of a rule object, so that it is said once and not per node.
type review struct {
	mu   sync.Mutex
	said map[string]map[any]bool
}

// news reports whether a topic has not come up for this version yet.
func (r *review) news(set *plan.RuleSet, topic any) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.said[set.Version] == nil {
		r.said[set.Version] = map[any]bool{}
	}
	known := r.said[set.Version][topic]
	r.said[set.Version][topic] = true
	return !known
}

func (r *review) keepOnly(versions map[string]bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.said, func(version string, _ map[any]bool) bool { return !versions[version] })
}

// reviewRules tells the authors of new and changed rules what is wrong with them, on their objects.
func (c *Controller) reviewRules(ctx context.Context) {
	if c.term.Load() == nil {
		return
	}
	versions := map[string]bool{}
	isNew := func(set *plan.RuleSet) bool {
		versions[set.Version] = true
		return c.review.news(set, "review")
	}
	for _, set := range c.caches.sortedRuleSets() {
		if isNew(set) {
			c.reportInvalidRules(set)
			c.reviewOutputs(ctx, set)
		}
	}
	groups := c.caches.sortedGroups()
	for _, group := range groups {
		if isNew(&group.RuleSet) {
			c.reportInvalidRules(&group.RuleSet)
			c.reviewGroup(group, groups)
		}
	}
	c.review.keepOnly(versions)
}

func (c *Controller) reviewGroup(group *plan.Group, all []*plan.Group) {
	if group.Invalid != nil {
		c.warn(&group.RuleSet, "InvalidRule", "The group's labels are held: %v", group.Invalid)
	}
	for _, bad := range c.options.Settings.BadLabels(group) {
		c.warn(&group.RuleSet, "InvalidOutput", "No node can get %s: %v", bad.Key, bad.Cause)
	}
	if i := slices.IndexFunc(all, group.SharesIndexWith); i >= 0 {
		c.warn(&group.RuleSet, "IndexLabelShared", "Group %s has the same index label, so a number can be on a member of each", all[i].Name)
	}
}

func (c *Controller) warn(set *plan.RuleSet, reason, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	klog.InfoS("A rule needs attention", "kind", set.Kind, "object", set.Name, "reason", reason, "message", message)
	c.events.recorder.Event(&set.ObjectReference, corev1.EventTypeWarning, reason, message)
}

func (c *Controller) reportInvalidRules(set *plan.RuleSet) {
	for _, rule := range set.Rules {
		if rule.Invalid != nil {
			c.metrics.ruleErrors.Inc()
			c.warn(set, "InvalidRule", "Rule %q is invalid, and its earlier outputs are held: %v", rule.Spec.Name, rule.Invalid)
		}
	}
}

func (c *Controller) reportFailures(node *corev1.Node, failures []plan.Failure) {
	for _, failure := range failures {
		c.metrics.ruleErrors.Inc()
		if c.review.news(failure.Set, failure.Rule) {
			c.warn(failure.Set, "RuleFailed", "Rule %q fails on node %s and maybe others, where its earlier outputs are held: %v",
				failure.Rule.Spec.Name, node.Name, failure.Err)
		}
	}
}

func (c *Controller) reviewOutputs(ctx context.Context, set *plan.RuleSet) {
	workers := sync.OnceValue(func() []appsv1.DaemonSet { return c.workerDaemonSets(ctx) })
	tainting := !slices.Contains(c.options.Settings.Disabled, ledger.Taint)
	for i, rule := range set.Rules {
		if bad := c.options.Settings.BadOutputs(rule, set.Origins[i]); len(bad) > 0 {
			c.warn(set, "InvalidOutput", "Rule %q has %d outputs that no node can get; the first is %s: %v", rule.Spec.Name, len(bad), bad[0].Key, bad[0].Cause)
		}
		if tainting {
			c.reviewTaints(set, rule, workers)
		}
	}
}

func (c *Controller) reviewTaints(set *plan.RuleSet, rule *rules.Rule, workers func() []appsv1.DaemonSet) {
	const harm = "Without its worker, nothing can tell when a node should lose the taint"
	for _, taint := range rule.Spec.Taints {
		if taint.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		if len(workers()) == 0 {
			c.warn(set, "TaintEvictsWorker", "Rule %q has the taint %s, which evicts the worker unless that tolerates it. %s", rule.Spec.Name, taint.ToString(), harm)
		}
		for _, worker := range workers() {
			if !slices.ContainsFunc(worker.Spec.Template.Spec.Tolerations, func(t corev1.Toleration) bool {
				return t.TolerationSeconds == nil && t.ToleratesTaint(klog.Background(), &taint, false)
			}) {
				c.warn(set, "TaintEvictsWorker", "Rule %q has the taint %s, which DaemonSet %s does not tolerate. %s", rule.Spec.Name, taint.ToString(), worker.Name, harm)
			}
		}
	}
}

// workerDaemonSets returns none if they cannot be read, which only makes the warning less exact.
func (c *Controller) workerDaemonSets(ctx context.Context) []appsv1.DaemonSet {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	list, err := c.client.DaemonSets(c.options.Settings.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		klog.V(1).InfoS("Cannot look up the worker's tolerations", "cause", err)
		return nil
	}
	return slices.DeleteFunc(list.Items, func(set appsv1.DaemonSet) bool { return set.Spec.Template.Labels["role"] != "worker" })
}
