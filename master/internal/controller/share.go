package controller

import (
	"context"
	"errors"
	"slices"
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
	sets := c.caches.sets
	if c.term.Load() == nil || c.options.NoPublish || sets.Missing() || !sets.isWanted() {
		sets.deleted.Clear()
		return
	}
	if c.mayWrite() != nil || sets.Current() != nil {
		kube.Sleep(ctx, time.Second)
		c.sharing.Raise()
		return
	}
	if err := errors.Join(c.deleteDamagedSets(ctx), c.restoreSets(ctx), c.storeOffers(ctx)); err != nil && ctx.Err() == nil {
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

// restoreSets tries once for each. After that it is for a worker to offer the config again.
func (c *Controller) restoreSets(ctx context.Context) (err error) {
	for name := range c.caches.sets.deleted.Range {
		value, _ := c.caches.sets.deleted.LoadAndDelete(name)
		set := value.(*plan.FeatureSet)
		refers := func(r *plan.Report) bool {
			return r.FeatureSet == set.Name && r.Namespace == set.Namespace && r.Refers()
		}
		if set.Elements != nil && set.Namespace == c.options.Settings.Namespace && slices.ContainsFunc(c.caches.reports.List(), refers) {
			err = errors.Join(err, c.storeSet(ctx, set.Name, v1alpha1.FeatureSetSpec{Feature: api.SharedFeature, Elements: set.Elements}))
		}
	}
	return err
}

func (c *Controller) storeOffers(ctx context.Context) (err error) {
	namespace, tried := c.options.Settings.Namespace, map[string]bool{}
	room := maxFeatureSets - len(slices.DeleteFunc(c.caches.sets.List(), func(set *plan.FeatureSet) bool { return set.Namespace != namespace }))
	for _, report := range c.caches.reports.List() {
		name := report.FeatureSet
		if name == "" || report.Refers() || report.Namespace != namespace || tried[name] || c.caches.sets.Get(namespace, name) != nil {
			continue
		}
		spec := v1alpha1.FeatureSetSpec{Feature: api.SharedFeature, Elements: report.Spec.Features.Attributes[api.SharedFeature].Elements}
		if room <= 0 {
			klog.InfoS("A kernel config stays inline, since there are too many FeatureSets", "report", report.Name, "limit", maxFeatureSets)
			break
		}
		if tried[name] = spec.Name() == name; tried[name] {
			err, room = errors.Join(err, c.storeSet(ctx, name, spec)), room-1
		}
	}
	return err
}

func (c *Controller) storeSet(ctx context.Context, name string, spec v1alpha1.FeatureSetSpec) error {
	set := &v1alpha1.FeatureSet{ObjectMeta: metav1.ObjectMeta{Namespace: c.options.Settings.Namespace, Name: name}, Spec: spec}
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
