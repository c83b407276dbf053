package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/api/v1alpha1"
	"github.com/holdfast-k8s/holdfast/internal/config"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/plan"
	"github.com/holdfast-k8s/holdfast/master"
	"github.com/holdfast-k8s/holdfast/worker"
)

// Progress is told how far long work has come.
type Progress interface {
	Begin(step string, total int)
	Advance()
}

// Site is an installation, with the configs that its daemons run with.
type Site struct {
	*Installation
	Client       *kube.Client
	MasterConfig master.Config
	WorkerConfig worker.Config
	// Assumed is true if nothing says what config the master runs with.
	Assumed  bool
	Progress Progress
}

// Snapshot is every input of the planner, for some or all nodes.
type Snapshot struct {
	Site
	Now time.Time
	// Nodes are sorted by name.
	Nodes []*corev1.Node

	// reports are whole, and filed by their node-name label.
	reports map[string][]*plan.Report
	rules   []*nfd.NodeFeatureRule
	groups  []*nfd.NodeFeatureGroup
	crds    map[string]plan.CRD
	// sharing counts the reports that refer to a FeatureSet.
	sharing int
	// partial is true if only some nodes were read.
	partial    bool
	nodeReader plan.NodeReader
}

// Load reads the inputs of the named nodes, or with no names of all.
func (site Site) Load(ctx context.Context, names ...string) (*Snapshot, error) {
	s := &Snapshot{Site: site, reports: map[string][]*plan.Report{}, crds: map[string]plan.CRD{}, partial: len(names) > 0}
	site.Progress.Begin("Reading Nodes and reports", 0)
	var (
		reads sync.WaitGroup
		errs  [3]error
	)
	reads.Go(func() { errs[0] = s.loadNodes(ctx, names) })
	reads.Go(func() { errs[1] = s.loadReports(ctx, names) })
	reads.Go(func() { errs[2] = s.loadRules(ctx) })
	reads.Wait()
	s.Now = time.Now()
	return s, cmp.Or(errs[:]...)
}

func (s *Snapshot) loadNodes(ctx context.Context, names []string) error {
	add := func(node *corev1.Node) { s.Nodes = append(s.Nodes, s.nodeReader.Read(node)) }
	if len(names) == 0 {
		if err := kube.Each(ctx, s.Client.Nodes(), metav1.ListOptions{Limit: pageSize}, add); err != nil {
			return err
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		count, only := len(s.Nodes), kube.Named(name)
		if err := kube.Each(ctx, s.Client.Nodes(), metav1.ListOptions{FieldSelector: only}, add); err != nil {
			return err
		}
		if len(s.Nodes) == count {
			return noSuchNode(ctx, s.Client, name)
		}
	}
	slices.SortFunc(s.Nodes, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	return nil
}

// NodeNames returns the name of every Node.
func NodeNames(ctx context.Context, client *kube.Client) (names []string, err error) {
	err = kube.Each(ctx, client.Metadata.Resource(kube.Nodes), metav1.ListOptions{Limit: pageSize},
		func(node *metav1.PartialObjectMetadata) { names = append(names, node.Name) })
	return names, err
}

func noSuchNode(ctx context.Context, client *kube.Client, name string) error {
	names, _ := NodeNames(ctx, client) // They are only for the hint.
	if near := config.Nearest(name, names); near != "" {
		return fmt.Errorf("no Node is named %q; did you mean %q?", name, near)
	}
	return fmt.Errorf("no Node is named %q; `kubectl get nodes` lists them", name)
}

func (s *Snapshot) loadReports(ctx context.Context, names []string) error {
	options := metav1.ListOptions{Limit: pageSize}
	if len(names) > 0 {
		options.LabelSelector = api.ReportSelector(names)
	}
	var reader plan.ReportReader
	_, err := kube.EachOf(ctx, s.Client.RawReports(), options, func(object *kube.RawReport) {
		report := reader.Read(object)
		s.reports[report.NodeLabel] = append(s.reports[report.NodeLabel], report)
		s.Progress.Advance()
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	sets := map[[2]string]*plan.FeatureSet{}
	for _, reports := range s.reports {
		for i, report := range reports {
			if !report.Refers() {
				continue
			}
			id := [2]string{report.Namespace, report.FeatureSet}
			if _, read := sets[id]; !read {
				if sets[id], err = s.readSet(ctx, report); err != nil {
					return err
				}
			}
			reports[i] = report.Whole(sets[id])
			s.sharing++
		}
	}
	return nil
}

func (s *Snapshot) readSet(ctx context.Context, report *plan.Report) (*plan.FeatureSet, error) {
	object, err := s.Client.FeatureSets(report.Namespace).Get(ctx, report.FeatureSet, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading %s: %w", v1alpha1.FeatureSets.Resource, err)
	}
	return plan.NewFeatureSet(object), nil
}

func (s *Snapshot) loadRules(ctx context.Context) error {
	page := metav1.ListOptions{Limit: pageSize}
	err := kube.Each(ctx, s.Client.NodeFeatureRules(), page, func(rule *nfd.NodeFeatureRule) { s.rules = append(s.rules, rule) })
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	err = kube.Each(ctx, s.Client.NodeFeatureGroups(s.Namespace), page, func(group *nfd.NodeFeatureGroup) { s.groups = append(s.groups, group) })
	if err != nil && !apierrors.IsNotFound(err) && s.MasterConfig.FeatureGates.NodeFeatureGroupAPI {
		return err
	}
	for _, resource := range []string{api.NodeFeatures, api.NodeFeatureRules, api.NodeFeatureGroups} {
		switch crd, err := s.Client.Metadata.Resource(kube.CRDs).Get(ctx, kube.CRDName(resource), metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			s.crds[resource] = plan.StateOfCRD(nil)
		case err == nil:
			s.crds[resource] = plan.StateOfCRD(crd)
		case !apierrors.IsForbidden(err):
			return err
		}
	}
	if s.Deployment == nil && s.crds[api.NodeFeatures].Missing && s.crds[api.NodeFeatureRules].Missing {
		return errors.New("this cluster has neither Holdfast nor its CRDs; is it the right --context?")
	}
	return nil
}

func (s *Snapshot) reportsOf(node *corev1.Node) []*plan.Report {
	return s.reports[api.NodeLabelValue(node.Name)]
}

// covers reports whether the workers' DaemonSet is meant to run on a node. Without one, any node may have a worker.
func (s *Snapshot) covers() func(*corev1.Node) bool {
	if s.DaemonSet == nil {
		return func(*corev1.Node) bool { return true }
	}
	return placementOf(daemonSetPod(s.DaemonSet)).fits
}

// workersReport returns the place of the worker's report among a node's, or -1.
func (s *Snapshot) workersReport(node *corev1.Node, reports []*plan.Report) int {
	return slices.IndexFunc(reports, func(r *plan.Report) bool { return r.Namespace == s.Namespace && r.Name == node.Name })
}
