package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/terminal"
	"github.com/holdfast-k8s/holdfast/master"
	"github.com/holdfast-k8s/holdfast/worker"
)

// Proposal is a change that someone has in mind.
type Proposal struct {
	// Rules and Groups are applied, or deleted if Delete is set.
	Rules  []*nfd.NodeFeatureRule
	Groups []*nfd.NodeFeatureGroup
	Delete bool
	// Master and Worker, if not nil, replace the configs.
	Master *master.Config
	Worker *worker.Config
}

// Preview is what a change would do.
type Preview struct {
	// Nodes counts those that were looked at.
	Nodes  int           `json:"nodes"`
	Groups []EffectGroup `json:"groups"`
	// Grace is how long it takes until the effects that wait for a grace period have happened.
	Grace    string     `json:"grace,omitempty"`
	Stranded []Stranded `json:"stranded"`
	Evicted  []Evicted  `json:"evicted"`
	// Caveats say what the preview leaves out or cannot know. Uncertain is true if that could hide a removal.
	Uncertain bool     `json:"uncertain,omitempty"`
	Caveats   []string `json:"caveats,omitempty"`
}

// Has reports whether one of the actions happens on some node.
func (p *Preview) Has(actions ...Action) bool {
	return slices.ContainsFunc(p.Groups, func(g EffectGroup) bool {
		return slices.ContainsFunc(g.Effects, func(e Effect) bool { return slices.Contains(actions, e.Action) })
	})
}

// Harms reports whether a workload is stranded or a pod evicted.
func (p *Preview) Harms() bool { return len(p.Stranded)+len(p.Evicted) > 0 }

func (p *Preview) caveat(format string, args ...any) {
	p.Caveats = append(p.Caveats, fmt.Sprintf(format, args...))
}

// Preview compares the cluster as the master would leave it with the proposal, and without.
func (s *Snapshot) Preview(ctx context.Context, proposal Proposal) (*Preview, error) {
	p := &Preview{Nodes: len(s.Nodes)}
	present, err := s.presentWorld(ctx)
	if err != nil {
		return nil, err
	}
	proposed, err := s.proposedWorld(ctx, proposal, p)
	if err != nil {
		return nil, err
	}
	before := present.settle(ctx, "Planning as things are", outcomesOf(s.Nodes), s.Now)
	if behind := countWritten(before); behind > 0 {
		p.caveat("The master has yet to write %s. Those writes are not shown.", terminal.Counted(behind, "node"))
	}
	after := proposed.settle(ctx, "Planning the change", before, s.Now)
	s.noteBlindSpots(p, proposal, after)
	return p, s.compare(ctx, p, present, proposed, before, after)
}

// noteBlindSpots names the nodes on which the change will show only once their workers have reported.
func (s *Snapshot) noteBlindSpots(p *Preview, proposal Proposal, after []outcome) {
	if s.Assumed {
		p.Uncertain = true
		p.caveat("The master's config is not known, so this is the result under the default one.")
	}
	isProposed := func(origin ledger.Origin) bool {
		name, _ := origin.Parts()
		return origin.Kind() == ledger.FromRule && slices.ContainsFunc(proposal.Rules, func(r *nfd.NodeFeatureRule) bool { return r.Name == name }) ||
			origin.Kind() == ledger.FromGroup && slices.ContainsFunc(proposal.Groups, func(g *nfd.NodeFeatureGroup) bool { return g.Name == name })
	}
	covered, names := s.covers(), []string{}
	for _, o := range after {
		if (o.awaited || covered(o.node)) && (proposal.Worker != nil && o.unseen || slices.ContainsFunc(o.undecided, isProposed)) {
			names = append(names, o.node.Name)
		}
	}
	if len(names) > 0 {
		p.Uncertain = true
		p.caveat("More may happen on %s (%s), where a report or a feature is missing now.", terminal.Counted(len(names), "node"), terminal.FirstOf(names))
	}
}

func countWritten(outcomes []outcome) (count int) {
	for _, o := range outcomes {
		if o.written {
			count++
		}
	}
	return count
}

func (s *Snapshot) proposedWorld(ctx context.Context, proposal Proposal, p *Preview) (*world, error) {
	cfg := s.MasterConfig
	if proposal.Master != nil {
		cfg = *proposal.Master
	}
	if cfg.Instance != s.MasterConfig.Instance {
		return nil, fmt.Errorf("the instance would change from %q to %q, which makes it another installation", s.MasterConfig.Instance, cfg.Instance)
	}
	if cfg.NoPublish {
		p.caveat("The master has noPublish set, so it writes none of this.")
	}
	groups := slices.DeleteFunc(slices.Clone(proposal.Groups), func(g *nfd.NodeFeatureGroup) bool {
		why := s.whyUnread(cfg, g)
		if why != "" {
			p.caveat("%s", why)
		}
		return why != ""
	})
	w, err := s.world(ctx, cfg, edited(s.rules, proposal.Rules, proposal.Delete, p), edited(s.groups, groups, proposal.Delete, p))
	if err != nil {
		return nil, err
	}
	if !proposal.Delete && !cfg.EnableTaints && slices.ContainsFunc(proposal.Rules, hasTaints) {
		p.caveat("The rules have taints, which the master ignores without enableTaints.")
	}
	if proposal.Worker != nil {
		w.reports, err = s.relabel(ctx, *proposal.Worker, p)
	}
	return w, err
}

func hasTaints(object *nfd.NodeFeatureRule) bool {
	return slices.ContainsFunc(object.Spec.Rules, func(rule nfd.Rule) bool { return len(rule.Taints) > 0 })
}

// edited returns objects as they are after some were applied or deleted.
func edited[O metav1.Object](objects, named []O, remove bool, p *Preview) []O {
	objects = slices.Clone(objects)
	for _, object := range named {
		count := len(objects)
		objects = slices.DeleteFunc(objects, func(old O) bool { return old.GetName() == object.GetName() })
		if !remove {
			objects = append(objects, object)
		} else if len(objects) == count {
			p.caveat("%s is not in the cluster, so deleting it does nothing.", object.GetName())
		}
	}
	return objects
}

// compare lets the grace periods of the change run out in both worlds, and fills in the preview.
func (s *Snapshot) compare(ctx context.Context, p *Preview, present, proposed *world, before, after []outcome) error {
	then := s.Now
	for i, o := range after {
		if o.deadline.After(then) && !o.deadline.Equal(before[i].deadline) {
			then = o.deadline
		}
	}
	beforeLater, afterLater := present.settleLater(ctx, before, then), proposed.settleLater(ctx, after, then)
	fates, effects := make([]fate, len(before)), make([][]Effect, len(before))
	each(ctx, s.Progress, "Comparing", len(fates), func(i int) {
		fates[i] = fate{before[i], after[i], beforeLater[i], afterLater[i]}
		effects[i] = fates[i].effects(ledger.Instance(s.MasterConfig.Instance))
	})
	if err := ctx.Err(); err != nil {
		return err
	}
	if p.Groups = groupEffects(fates, effects); then.After(s.Now) {
		p.Grace = then.Sub(s.Now).Round(time.Second).String()
	}
	return s.findVictims(ctx, p, fates, effects)
}
