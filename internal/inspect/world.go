package inspect

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/workqueue"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/groups"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
	"github.com/holdfast-k8s/holdfast/master"
)

// world is the master as it would be with some config and rules.
type world struct {
	settings *plan.Settings
	cluster  plan.Cluster
	reports  func(*corev1.Node) []*plan.Report
	progress Progress
	// keepNumbers leaves the numbers in groups as they are.
	keepNumbers bool
}

func (s *Snapshot) presentWorld(ctx context.Context) (*world, error) {
	return s.world(ctx, s.MasterConfig, s.rules, s.groups)
}

func (s *Snapshot) world(ctx context.Context, cfg master.Config, rules []*nfd.NodeFeatureRule, groups []*nfd.NodeFeatureGroup) (*world, error) {
	settings, err := cfg.Settings(s.Namespace)
	if err != nil {
		return nil, fmt.Errorf("the master's config: %w", err)
	}
	w := &world{settings: settings, reports: s.reportsOf, progress: s.Progress}
	w.cluster = plan.Cluster{GroupsOn: cfg.FeatureGates.NodeFeatureGroupAPI, ReportCRD: s.crds[api.NodeFeatures], RuleCRD: s.crds[api.NodeFeatureRules]}
	for _, object := range rules {
		w.cluster.RuleSets = append(w.cluster.RuleSets, plan.NewRuleSet(object, nil))
	}
	if w.cluster.GroupsOn {
		w.cluster.GroupCRD = s.crds[api.NodeFeatureGroups]
		for _, object := range groups {
			w.cluster.Groups = append(w.cluster.Groups, settings.NewGroup(object, nil))
		}
	}
	slices.SortFunc(w.cluster.RuleSets, func(a, b *plan.RuleSet) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(w.cluster.Groups, func(a, b *plan.Group) int { return cmp.Compare(a.Name, b.Name) })
	if selector := cfg.Restrictions.NodeFeatureNamespaceSelector; selector != nil && s.Client != nil {
		w.cluster.Selected, err = selectNamespaces(ctx, s.Client, selector)
	}
	return w, err
}

func selectNamespaces(ctx context.Context, client *kube.Client, by *metav1.LabelSelector) (func(string) (bool, bool), error) {
	selector, err := metav1.LabelSelectorAsSelector(by)
	if err != nil {
		return nil, fmt.Errorf("restrictions.nodeFeatureNamespaceSelector: %w", err)
	}
	all := map[string]bool{}
	err = kube.Each(ctx, client.Namespaces(), metav1.ListOptions{Limit: pageSize}, func(ns *corev1.Namespace) {
		all[ns.Name] = selector.Matches(labels.Set(ns.Labels))
	})
	return func(name string) (selected, known bool) {
		selected, known = all[name]
		return selected, known
	}, err
}

func (w *world) input(node *corev1.Node, now time.Time) plan.Input {
	return plan.Input{Node: node, Reports: w.reports(node), Cluster: w.cluster, Now: now}
}

// each does a job for each number up to count, on every core.
func each(ctx context.Context, progress Progress, step string, count int, job func(i int)) {
	progress.Begin(step, count)
	workqueue.ParallelizeUntil(ctx, runtime.GOMAXPROCS(0), count, func(i int) {
		job(i)
		progress.Advance()
	})
}

// outcome is a node as a master would leave it. It keeps little of the plan, since there are thousands.
type outcome struct {
	node *corev1.Node
	// written is true if that takes a write, and settled if it is known to need no plan.
	written, settled bool
	deadline         time.Time
	// notes has an effect for each key that is held without limit, or refused.
	notes     []Effect
	undecided []ledger.Origin
	// unseen is true if the worker's report does not count, or lacks a feature, and awaited if keys are held.
	unseen, awaited bool
}

func outcomesOf(nodes []*corev1.Node) []outcome {
	outcomes := make([]outcome, len(nodes))
	for i, node := range nodes {
		outcomes[i].node = node
	}
	return outcomes
}

// settle plans and applies until a master would have no more to write.
func (w *world) settle(ctx context.Context, step string, from []outcome, now time.Time) []outcome {
	outcomes, places := slices.Clone(from), map[string]int{}
	var board groups.Board
	board.Track(w.cluster.Groups, func() (names []string) {
		for i, o := range from {
			names, places[o.node.Name] = append(names, o.node.Name), i
		}
		return names
	})
	replan := func(i int) {
		o := &outcomes[i]
		if o.settled {
			return
		}
		in := w.input(o.node, now)
		in.Numbers = board.Offer(o.node.Name)
		result := w.settings.Plan(in)
		if len(result.Patches) > 0 {
			o.node, o.written = ledger.Applied(o.node, result.Patches...), true
		}
		o.deadline, o.notes, o.undecided, o.awaited = result.Deadline, notesOf(result), result.Undecided, len(result.Next.Holds) > 0
		o.unseen = !slices.ContainsFunc(result.Counted, func(r *plan.Report) bool {
			return r.Namespace == w.settings.Namespace && r.Name == o.node.Name && len(r.Provenance.Unknown) == 0
		})
		board.Update(o.node.Name, o.node.Name, result.Standings, true)
	}
	each(ctx, w.progress, step, len(outcomes), replan)
	// A number that another node gives up is handed out in a later round.
	for range 2 + len(outcomes) {
		names := board.Renumber()
		if len(names) == 0 || w.keepNumbers || ctx.Err() != nil {
			break
		}
		each(ctx, w.progress, step, len(names), func(i int) { replan(places[names[i]]) })
	}
	return outcomes
}

// settleLater is settle at a time when deadlines have passed. Where none has, there is nothing to plan.
func (w *world) settleLater(ctx context.Context, from []outcome, then time.Time) []outcome {
	if !slices.ContainsFunc(from, func(o outcome) bool { return !o.deadline.IsZero() && !o.deadline.After(then) }) {
		return from
	}
	return w.settle(ctx, "Planning past the grace", from, then)
}
