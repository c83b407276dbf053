package controller

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

// There are few masters, so they can come back quickly without crowding the API server.
const maxWatchBackoff = 2 * time.Second

type mirror interface {
	Run(context.Context)
	Synced() <-chan struct{}
	Current() error
	Missing() bool
	Revision() uint64
}

// listener is told which nodes need a new plan.
type listener interface {
	nodeChanged(key string)
	reportChanged(key string)
	everyNodeChanged()
	// rulesChanged is for groups too, and trackGroups for a change of one that plans do not depend on.
	rulesChanged()
	trackGroups()
	ruleSetDeleted(name string)
	featureSetChanged(name string)
	shareFeatures()
}

type namespace struct {
	name     string
	selected bool
}

// caches holds every input of the planner.
type caches struct {
	nodes   *kube.Mirror[*corev1.Node, corev1.Node]
	reports *kube.Mirror[*kube.RawReport, plan.Report]
	sets    featureSets
	rules   *kube.Mirror[*nfd.NodeFeatureRule, plan.RuleSet]
	// groups is nil if they are off.
	groups *kube.Mirror[*nfd.NodeFeatureGroup, plan.Group]
	// namespaces is nil without a selector.
	namespaces *kube.Mirror[*corev1.Namespace, namespace]
	// crds is by the name of the resource.
	crds map[string]crdWatch
	all  []mirror
}

func newCaches(client *kube.Client, options Options, to listener) *caches {
	c := &caches{crds: map[string]crdWatch{}}
	c.nodes = kube.NewMirror(client.Nodes(), kube.MirrorOptions[*corev1.Node, corev1.Node]{
		Resource: "nodes", PageSize: options.PageSize, MaxBackoff: maxWatchBackoff,
		Convert: new(plan.NodeReader).Read, Index: nodeKey,
		Changed: func(before, after *corev1.Node) {
			switch {
			case after == nil:
				to.nodeChanged(nodeKey(before))
			case before == nil || !samePlanInput(before, after):
				to.nodeChanged(nodeKey(after))
			}
		},
	})
	c.watchFeatureSets(client, to)
	var reader plan.ReportReader
	c.reports = kube.NewMirrorOf(client.RawReports(), kube.MirrorOptions[*kube.RawReport, plan.Report]{
		Resource: api.NodeFeatures, PageSize: options.PageSize, MaxBackoff: maxWatchBackoff,
		Convert: func(object *kube.RawReport) *plan.Report {
			report := reader.Read(object)
			if report.FeatureSet != "" {
				c.sets.want()
			}
			return report
		},
		Index: func(r *plan.Report) string { return r.NodeLabel },
		Changed: func(before, after *plan.Report) {
			if after != nil && after.FeatureSet != "" && !after.Refers() {
				to.shareFeatures()
			}
			for _, report := range []*plan.Report{before, after} {
				if report != nil {
					to.reportChanged(report.NodeLabel)
				}
			}
		},
		Listed: to.everyNodeChanged,
	})
	c.all = []mirror{c.nodes}
	c.watchCRD(client, api.NodeFeatures, c.reports, to)
	c.watchRules(client, options, to)
	if options.Groups {
		c.watchGroups(client, options, to)
	}
	if options.Namespaces != nil {
		c.watchNamespaces(client, options, to)
	}
	return c
}

func (c *caches) watchNamespaces(client *kube.Client, options Options, to listener) {
	c.namespaces = kube.NewMirror(client.Namespaces(), kube.MirrorOptions[*corev1.Namespace, namespace]{
		Resource: "namespaces", PageSize: options.PageSize, MaxBackoff: maxWatchBackoff,
		Convert: func(ns *corev1.Namespace) *namespace {
			return &namespace{ns.Name, options.Namespaces.Matches(labels.Set(ns.Labels))}
		},
		Changed: func(before, after *namespace) {
			switch {
			case after == nil:
			case before == nil:
				for _, report := range c.reports.List() {
					if report.Namespace == after.name {
						to.nodeChanged(report.NodeLabel)
					}
				}
			case before.selected != after.selected:
				to.everyNodeChanged() // Holds may be waiting for reports from it, on any node.
			}
		},
	})
	c.all = append(c.all, c.namespaces)
}

func (c *caches) current() error {
	var faults []error
	for _, mirror := range c.all {
		faults = append(faults, mirror.Current())
	}
	return errors.Join(faults...)
}

func (c *caches) node(key string) *corev1.Node {
	if nodes := c.nodes.ByIndex(key); len(nodes) > 0 {
		return nodes[0]
	}
	return nil
}

func (c *caches) nodeKeys() []string {
	nodes := c.nodes.List()
	keys := make([]string, len(nodes))
	for i, node := range nodes {
		keys[i] = nodeKey(node)
	}
	slices.Sort(keys)
	return keys
}

// revisions returns how far the caches of inputs have come. That of a missing CRD can come no further.
func (c *caches) revisions() ledger.Revisions {
	of := func(m mirror) uint64 {
		if m.Missing() {
			return math.MaxUint64
		}
		return m.Revision()
	}
	revisions := ledger.Revisions{Reports: of(c.reports), Rules: of(c.rules), Groups: math.MaxUint64}
	if c.groups != nil {
		revisions.Groups = of(c.groups)
	}
	return revisions
}

func (c *caches) selected(name string) (selected, known bool) {
	ns := c.namespaces.Get("", name)
	return ns != nil && ns.selected, ns != nil
}

func nodeKey(node *corev1.Node) string { return api.NodeLabelValue(node.Name) }

// samePlanInput is true for a kubelet's heartbeat.
func samePlanInput(a, b *corev1.Node) bool {
	return a.UID == b.UID && maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations) &&
		equality.Semantic.DeepEqual(a.Spec, b.Spec) && equality.Semantic.DeepEqual(a.Status, b.Status)
}
