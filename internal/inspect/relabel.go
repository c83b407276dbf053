package inspect

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/plan"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
	"github.com/holdfast-k8s/holdfast/worker"
)

// relabel returns each node's reports as they would be if its worker had another config.
func (s *Snapshot) relabel(ctx context.Context, cfg worker.Config, p *Preview) (func(*corev1.Node) []*plan.Report, error) {
	present, err := worker.NewReplayer(s.WorkerConfig)
	if err != nil {
		return nil, err
	}
	proposed, err := worker.NewReplayer(cfg)
	if err != nil || cfg.Core.NoPublish {
		return s.reportsOf, err
	}
	p.noteOtherReading(s.WorkerConfig, cfg, present, proposed)
	p.Caveats = append(p.Caveats, proposed.Replay(&nfd.NodeFeatureSpec{}, api.Provenance{}, nil).Warnings...)
	unexplained := s.unexplainedLabels(ctx, present, p)
	return func(node *corev1.Node) []*plan.Report {
		reports := slices.Clone(s.reportsOf(node))
		if i := s.workersReport(node, reports); i >= 0 {
			old, next := reports[i], *reports[i]
			found := proposed.Replay(&old.Spec, old.Provenance, nil)
			next.Spec, next.Provenance = found.Spec, found.Provenance
			for _, key := range unexplained[node.Name] {
				if _, given := next.Spec.Labels[key]; !given {
					next.Spec.Labels[key], next.Provenance.Labels[key] = old.Spec.Labels[key], old.Provenance.Labels[key]
				}
			}
			reports[i] = &next
		}
		return reports
	}, nil
}

// unexplainedLabels returns, by node, the worker's labels that the present config does not make of its published features.
// Nothing says what another config would do to those, so they are taken to stay.
func (s *Snapshot) unexplainedLabels(ctx context.Context, present worker.Replayer, p *Preview) map[string][]string {
	keys, differs := make([][]string, len(s.Nodes)), make([]bool, len(s.Nodes))
	each(ctx, s.Progress, "Checking the workers' config", len(s.Nodes), func(i int) {
		reports := s.reportsOf(s.Nodes[i])
		own := s.workersReport(s.Nodes[i], reports)
		if own < 0 {
			return
		}
		labels, replayed := reports[own].Spec.Labels, present.Replay(&reports[own].Spec, reports[own].Provenance, nil).Spec.Labels
		differs[i] = !maps.Equal(labels, replayed)
		for key := range labels {
			if _, explained := replayed[key]; !explained {
				keys[i] = append(keys[i], key)
			}
		}
	})
	byNode, names := map[string][]string{}, []string{}
	for i, node := range s.Nodes {
		if differs[i] {
			byNode[node.Name], names = keys[i], append(names, node.Name)
		}
	}
	if len(names) > 0 {
		p.Uncertain = true
		p.caveat("The result may be wrong on %s (%s): the workers' labels there do not follow from their published features and their present config.",
			terminal.Counted(len(names), "node"), terminal.FirstOf(names))
	}
	return byNode
}

// noteOtherReading says what only the hosts could tell.
func (p *Preview) noteOtherReading(old, next worker.Config, present, proposed worker.Replayer) {
	known := present.Published()
	if more := slices.DeleteFunc(proposed.Published(), func(name string) bool { return slices.Contains(known, name) }); len(more) > 0 {
		p.Uncertain = true
		p.caveat("What would come from these features is not shown, since no report has them yet: %s.", strings.Join(more, ", "))
	}
	if old.Sources.Kernel.KconfigFile != next.Sources.Kernel.KconfigFile || !reflect.DeepEqual(old.Sources.Network, next.Sources.Network) {
		p.Uncertain = true
		p.caveat("kconfigFile and the network's settings change what workers read. The result takes the features to stay as they are.")
	}
}
