package controller

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/api/v1alpha1"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/internal/plan"
)

const (
	shareEvery = 100 * time.Millisecond
	shareRetry = 10 * time.Second
	// maxFeatureSets bounds what workers can make the master store. Further kernel configs stay inline.
	maxFeatureSets = 200
)

// featureSets is the cache of FeatureSets. It starts only once a report names one,
// so a master whose workers share nothing needs neither the CRD nor a right to it.
type featureSets struct {
	*kube.Mirror[*v1alpha1.FeatureSet, plan.FeatureSet]
	wanted chan struct{}
	want   func()
}

func (c *caches) watchFeatureSets(client *kube.Client, to listener) {
	wanted := make(chan struct{})
	c.sets = featureSets{wanted: wanted, want: sync.OnceFunc(func() { close(wanted) })}
	c.sets.Mirror = kube.NewMirror(client.FeatureSets(""), kube.MirrorOptions[*v1alpha1.FeatureSet, plan.FeatureSet]{
		Resource: v1alpha1.FeatureSets.Resource, PageSize: 10, MaxBackoff: shareRetry / 2, Convert: plan.NewFeatureSet,
		Changed: func(before, after *plan.FeatureSet) {
			if after == nil {
				after = before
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

// wait returns when it is known which sets there are, or that they cannot be read, or that none is wanted.
func (s featureSets) wait(ctx context.Context) {
	select {
	case <-s.wanted:
		select {
		case <-s.Tried():
		case <-ctx.Done():
		}
	default:
	}
}

// wholeReports returns a node's reports with what they share.
func (c *caches) wholeReports(ctx context.Context, key string) []*plan.Report {
	reports := c.reports.ByIndex(key)
	for i, report := range reports {
		if report.Refers() {
			c.sets.wait(ctx)
			reports[i] = report.Whole(c.sets.Get(report.Namespace, report.FeatureSet))
		}
	}
	return reports
}

func (c *Controller) featureSetChanged(name string) {
	for _, report := range c.caches.reports.List() {
		if report.FeatureSet == name && report.Refers() {
			c.planLater(report.NodeLabel)
		}
	}
	c.shareFeatures()
}

func (c *Controller) shareFeatures() { c.sharing.Raise() }

// share stores the kernel configs that workers offer, and deletes the sets that someone has changed.
func (c *Controller) share(ctx context.Context) {
	if c.mayWrite() != nil || c.options.NoPublish || c.caches.sets.Current() != nil {
		return
	}
	if err := errors.Join(c.deleteDamagedSets(ctx), c.storeOffers(ctx)); err != nil && ctx.Err() == nil {
		klog.ErrorS(err, "Cannot keep the FeatureSets, and will keep trying")
		kube.Sleep(ctx, shareRetry)
		c.sharing.Raise()
	}
}

// deleteDamagedSets makes the workers that refer to them go back to inline.
func (c *Controller) deleteDamagedSets(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	for _, set := range c.caches.sets.List() {
		if set.Elements != nil || set.Namespace != c.options.Settings.Namespace || set.Terminating {
			continue
		}
		klog.InfoS("Deleting a FeatureSet whose content does not match its name", "name", set.Name)
		failure := c.client.FeatureSets(set.Namespace).Delete(ctx, set.Name, *metav1.NewPreconditionDeleteOptions(string(set.UID)))
		if !isPassing(failure) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (c *Controller) storeOffers(ctx context.Context) (err error) {
	namespace, tried := c.options.Settings.Namespace, map[string]bool{}
	for _, report := range c.caches.reports.List() {
		name := report.FeatureSet
		if name == "" || report.Refers() || report.Namespace != namespace || tried[name] || c.caches.sets.Get(namespace, name) != nil {
			continue
		}
		spec := v1alpha1.FeatureSetSpec{Feature: api.SharedFeature, Elements: report.Spec.Features.Attributes[api.SharedFeature].Elements}
		if len(c.caches.sets.List()) >= maxFeatureSets {
			return errors.Join(err, fmt.Errorf("there are %d already, which is the limit", maxFeatureSets))
		}
		if tried[name] = spec.Name() == name; tried[name] {
			err = errors.Join(err, c.storeSet(ctx, &v1alpha1.FeatureSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: spec}))
		}
	}
	return err
}

func (c *Controller) storeSet(ctx context.Context, set *v1alpha1.FeatureSet) error {
	ctx, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
	defer cancel()
	stored, err := c.client.FeatureSets(set.Namespace).Create(ctx, set, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	} else if err != nil {
		return err
	}
	klog.InfoS("Stored a FeatureSet", "name", set.Name, "elements", len(set.Spec.Elements))
	c.caches.sets.Observe(stored)
	c.featureSetChanged(set.Name)
	return nil
}

// referringReports counts the reports that NFD's master could not read whole.
func (c *caches) referringReports() (count float64) {
	for _, report := range c.reports.List() {
		count += oneIf(report.Refers())
	}
	return count
}
