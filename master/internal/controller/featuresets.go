package controller

import (
	"context"
	"fmt"
	"sync"

	"github.com/holdfast-k8s/holdfast/api/v1alpha1"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

// featureSets is the cache of FeatureSets. It starts only once a report names one,
// so a master whose workers share nothing needs neither the CRD nor a right to it.
type featureSets struct {
	*kube.Mirror[*v1alpha1.FeatureSet, plan.FeatureSet]
	wanted chan struct{}
	want   func()
	// deleted has sound sets that have just gone, by name. Storing one again spares every worker two writes.
	deleted *sync.Map
}

func (c *caches) watchFeatureSets(client *kube.Client, to listener) {
	wanted := make(chan struct{})
	c.sets = featureSets{wanted: wanted, deleted: &sync.Map{}, want: sync.OnceFunc(func() { close(wanted) })}
	c.sets.Mirror = kube.NewMirror(client.FeatureSets(""), kube.MirrorOptions[*v1alpha1.FeatureSet, plan.FeatureSet]{
		Resource: v1alpha1.FeatureSets.Resource, PageSize: 10, MaxBackoff: shareRetry / 2, Convert: plan.NewFeatureSet,
		Changed: func(before, after *plan.FeatureSet) {
			if after == nil {
				after = before
				c.sets.deleted.Store(before.Name, before)
			}
			to.featureSetChanged(after.Name)
		},
		Listed: to.shareFeatures,
	})
}

func (s featureSets) run(ctx context.Context) {
	select {
	case <-s.wanted:
		s.Run(ctx)
	case <-ctx.Done():
	}
}

func (s featureSets) isWanted() bool {
	select {
	case <-s.wanted:
		return true
	default:
		return false
	}
}

// wait returns when it is known which sets there are, or that they cannot be read, or that none is wanted.
func (s featureSets) wait(ctx context.Context) {
	if s.isWanted() {
		select {
		case <-s.Tried():
		case <-ctx.Done():
		}
	}
}

// wholeReports returns a node's reports with what they share. A first list that failed is waited for, since to hold
// and release every node would cost two writes each. A missing right is not: it may last.
func (c *caches) wholeReports(ctx context.Context, key string) ([]*plan.Report, error) {
	reports := c.reports.ByIndex(key)
	for i, report := range reports {
		if report.Refers() {
			if c.sets.wait(ctx); c.sets.Awaited() {
				return nil, fmt.Errorf("%w: %w", errNotYet, c.sets.Current())
			}
			reports[i] = report.Whole(c.sets.Get(report.Namespace, report.FeatureSet))
		}
	}
	return reports, nil
}

// setsReady is nil unless reports refer to sets that cannot be read. Without the CRD, workers go back to inline.
func (c *caches) setsReady() error {
	if err := c.sets.Current(); err != nil && !c.sets.Missing() && c.referringReports() > 0 {
		return err
	}
	return nil
}

// referringReports counts the reports that NFD's master could not read whole.
func (c *caches) referringReports() (count float64) {
	for _, report := range c.reports.List() {
		count += oneIf(report.Refers())
	}
	return count
}
