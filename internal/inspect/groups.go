package inspect

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
	"github.com/holdfast-k8s/holdfast/master"
)

// whyUnread returns a sentence if a master with this config would not read a group.
func (s *Snapshot) whyUnread(cfg master.Config, g *nfd.NodeFeatureGroup) string {
	if cfg.FeatureGates.NodeFeatureGroupAPI && (g.Namespace == "" || g.Namespace == s.Namespace) {
		return ""
	}
	return fmt.Sprintf("The group %s has no effect: the master reads groups only in %s, and with the gate NodeFeatureGroupAPI on.", g.Name, s.Namespace)
}

// unreadGroups has a note for each group that would give one of the keys if the master read it.
func (s *Snapshot) unreadGroups(ctx context.Context, settings *plan.Settings, keys []ledger.Key) (notes []string) {
	// These are only hints, so they may be missing along with the right or the CRD.
	_ = kube.Each(ctx, s.Client.NodeFeatureGroups(metav1.NamespaceAll), metav1.ListOptions{Limit: pageSize}, func(g *nfd.NodeFeatureGroup) {
		if why := s.whyUnread(s.MasterConfig, g); why != "" && slices.ContainsFunc(keys, settings.NewGroup(g, nil).Gives) {
			notes = append(notes, why)
		}
	})
	return notes
}
