package controller

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

// trackGroups brings the board up to date with the groups. A standby tracks none.
func (c *Controller) trackGroups() {
	c.tracking.Lock()
	defer c.tracking.Unlock()
	var groups []*plan.Group
	if c.term.Load() != nil {
		groups = c.caches.sortedGroups()
	}
	c.board.Track(groups, c.caches.nodeKeys)
	c.boardChanged()
}

func (c *Controller) boardChanged() {
	c.renumbering.Raise()
	c.relisting.Raise()
}

func (c *Controller) renumber(context.Context) {
	for _, key := range c.board.Renumber() {
		c.planLater(key)
	}
}

// relist writes the status of each group whose members have changed.
func (c *Controller) relist(ctx context.Context) {
	for name, members := range c.board.Relist() {
		group := c.caches.groups.Get(c.options.Settings.Namespace, name)
		if group == nil || slices.Equal(group.Listed, members) {
			continue
		}
		err := c.writeStatus(ctx, name, members)
		if err == nil || apierrors.IsNotFound(err) {
			continue
		}
		c.trackGroups() // Marks it for another try.
		if !isPassing(err) && c.review.news(&group.RuleSet, "status") {
			klog.ErrorS(err, "Cannot write the group's status, and will keep trying", "group", name)
			c.events.recorder.Event(&group.ObjectReference, corev1.EventTypeWarning, "UpdateFailed", err.Error())
		}
	}
}

func (c *Controller) writeStatus(ctx context.Context, name string, members []string) error {
	if err := c.mayWrite(); err != nil {
		return err
	}
	status := nfd.NodeFeatureGroupStatus{Nodes: make([]nfd.FeatureGroupNode, len(members))}
	for i, member := range members {
		status.Nodes[i].Name = member
	}
	patch, err := json.Marshal(map[string]any{"status": status})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	c.metrics.groupUpdates.Inc()
	written, err := c.client.NodeFeatureGroups(c.options.Settings.Namespace).Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	if err == nil {
		c.caches.groups.Observe(written)
	}
	return err
}
