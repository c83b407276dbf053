package controller

import (
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

// announceWrite logs and counts what a write did.
func (c *Controller) announceWrite(node *corev1.Node, result plan.Result, reported time.Time) {
	c.metrics.updates.Inc()
	if !reported.IsZero() {
		c.metrics.latency.Observe(c.clock.Since(reported).Seconds())
	}
	klog.V(1).InfoS("Updated the node", "node", node.Name, "keys", len(result.Next.Entries))
	if damage := result.Have.Damage; damage != nil {
		klog.InfoS("Replaced an origin record that could not be used", "node", node.Name, "cause", damage)
	}
	if len(result.Repaired) > 0 {
		c.metrics.repairs.Add(float64(len(result.Repaired)))
		klog.InfoS("Restored keys that someone else changed", "node", node.Name, "keys", result.Repaired)
		c.events.onNode(node, corev1.EventTypeNormal, "Restored", "Restored "+ledger.Describe(result.Repaired)+", which someone else changed")
	}
	c.announceRemovals(node, result.Removed)
	if release := result.Have.Release; len(release) > 0 && len(result.Released) == 0 {
		c.events.onNode(node, corev1.EventTypeWarning, "NothingReleased", fmt.Sprintf("The release annotation names no managed key: %q", release))
	}
	for _, hold := range result.Next.Holds {
		known := slices.ContainsFunc(result.Have.Holds, func(old ledger.Hold) bool {
			return old.Reason == hold.Reason && old.Cause == hold.Cause && len(old.Keys) > 0
		})
		if len(hold.Keys) > 0 && !known {
			klog.InfoS("Holding", "node", node.Name, "hold", hold.String())
			c.events.onNode(node, corev1.EventTypeWarning, "Held", hold.String())
		}
	}
}

func (c *Controller) announceRemovals(node *corev1.Node, removed map[ledger.Key]plan.Removal) {
	byCause := map[plan.Removal][]ledger.Key{}
	for key, cause := range removed {
		byCause[cause] = append(byCause[cause], key)
	}
	for cause, keys := range byCause {
		slices.SortFunc(keys, ledger.Key.Compare)
		c.metrics.removals.WithLabelValues(string(cause)).Add(float64(len(keys)))
		klog.InfoS("Removed keys", "node", node.Name, "cause", cause, "keys", keys)
		if cause != plan.NoLongerWanted && cause != plan.TurnedOff {
			c.events.onNode(node, corev1.EventTypeNormal, string(cause), "Removed "+ledger.Describe(keys))
		}
	}
}

// announceState says what a node's inputs ask for and do not get, if that has changed.
func (c *Controller) announceState(node *corev1.Node, result plan.Result, news bool) {
	if !news {
		return
	}
	for _, rejection := range result.Rejected {
		c.metrics.rejected[rejection.Key.Kind].Inc()
		klog.InfoS("Left a key out", "node", node.Name, "key", rejection.Key.String(), "origin", rejection.Origin, "cause", rejection.Cause)
		if errors.Is(rejection.Cause, plan.ErrOverLimit) {
			c.events.onNode(node, corev1.EventTypeWarning, "OverLimit", fmt.Sprintf("%s is %v", rejection.Origin, rejection.Cause))
		}
	}
	for origin, cause := range result.Ignored {
		klog.InfoS("Ignoring a report", "node", node.Name, "report", origin, "cause", cause)
		if cause.NeedsRewrite() {
			c.events.onNode(node, corev1.EventTypeWarning, "ReportIgnored", fmt.Sprintf("%s is ignored until it is written again: %s", origin, cause))
		}
	}
}
