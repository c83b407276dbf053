package publish

import (
	"context"
	"maps"
	"math/rand/v2"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/api/v1alpha1"
	"github.com/holdfast-k8s/holdfast/internal/kube"
)

const (
	// Where the CRD or the right is missing, every worker keeps asking.
	setBackoff = time.Minute
	// inlineSpread spreads the return to inline. The first worker's report lets the master store the set again,
	// and the others then have nothing to write.
	inlineSpread = 20 * time.Second
)

// sharing follows the FeatureSet of the node's kernel config. Only its existence matters here: the master checks its content.
type sharing struct {
	client    *kube.Client
	namespace string
	wake      func()

	// name is that of the set for report.
	report *Report
	name   string
	mirror *kube.Mirror[*metav1.PartialObjectMetadata, bool]
	stop   context.CancelFunc
	// inlineAt, if set, is when the report stops referring to a set that has gone.
	inlineAt time.Time
}

// apply names the set on the object, and takes the kernel config out of it if the set exists.
func (s *sharing) apply(object, existing *nfd.NodeFeature) {
	if s.name == "" {
		return
	}
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, api.FeatureSetAnnotation, s.name)
	// An API server that cannot answer is the last that should be sent the config again.
	trusted := s.mirror.Awaited() && existing != nil && existing.Labels[api.SharedLabel] != "" && existing.Annotations[api.FeatureSetAnnotation] == s.name
	if usable := s.mirror.Get(s.namespace, s.name); trusted || usable != nil && *usable {
		s.inlineAt = time.Time{}
	} else if !s.stillReferring() {
		return
	}
	metav1.SetMetaDataLabel(&object.ObjectMeta, api.SharedLabel, "true")
	object.Spec.Features.Attributes = maps.Clone(object.Spec.Features.Attributes)
	delete(object.Spec.Features.Attributes, api.SharedFeature)
}

// stillReferring is true for a random while after the set has gone.
func (s *sharing) stillReferring() bool {
	if s.inlineAt.IsZero() {
		delay := rand.N(inlineSpread)
		s.inlineAt = time.Now().Add(delay)
		time.AfterFunc(delay, s.wake)
	}
	return time.Now().Before(s.inlineAt)
}

// follow watches the report's set until ctx ends. It waits for the first answer, so that a restart does not write the config inline once more.
func (s *sharing) follow(ctx context.Context, report *Report) {
	if report == s.report {
		return
	}
	name := ""
	if elements := report.Spec.Features.Attributes[api.SharedFeature].Elements; len(elements) > 0 {
		name = v1alpha1.FeatureSetSpec{Feature: api.SharedFeature, Elements: elements}.Name()
	}
	if s.report = report; name == s.name {
		return
	}
	if s.stop != nil {
		s.stop()
	}
	if s.name, s.inlineAt = name, time.Now(); name == "" {
		return
	}
	ctx, s.stop = context.WithCancel(ctx)
	s.mirror = kube.NewMirror(s.client.Metadata.Resource(v1alpha1.FeatureSets).Namespace(s.namespace), kube.MirrorOptions[*metav1.PartialObjectMetadata, bool]{
		Resource: v1alpha1.FeatureSets.Resource, FieldSelector: kube.Named(name), MaxBackoff: setBackoff,
		Convert: func(set *metav1.PartialObjectMetadata) *bool { return new(set.DeletionTimestamp == nil) },
		Changed: func(_, _ *bool) { s.wake() },
		Listed:  s.wake,
	})
	go s.mirror.Run(ctx)
	select {
	case <-s.mirror.Tried():
	case <-ctx.Done():
	case <-time.After(maxBackoff):
	}
}

// makeWhole puts back the kernel config of an earlier report that refers to a set, since it is a last good value.
// If the set is gone, that value is lost and the master holds what came from it.
func makeWhole(ctx context.Context, client *kube.Client, object *nfd.NodeFeature, spec *nfd.NodeFeatureSpec) {
	name := object.Annotations[api.FeatureSetAnnotation]
	if _, inline := spec.Features.Attributes[api.SharedFeature]; name == "" || inline {
		return
	}
	for backoff := kube.Backoff(maxBackoff); ; {
		attempt, cancel := context.WithTimeout(ctx, kube.RequestTimeout)
		set, err := client.FeatureSets(object.Namespace).Get(attempt, name, metav1.GetOptions{})
		cancel()
		if err == nil && set.Spec.Name() == name {
			if spec.Features.Attributes == nil {
				spec.Features.Attributes = map[string]nfd.AttributeFeatureSet{}
			}
			spec.Features.Attributes[api.SharedFeature] = nfd.AttributeFeatureSet{Elements: set.Spec.Elements}
		}
		if err == nil || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
			return
		}
		klog.ErrorS(err, "Cannot read the earlier report's FeatureSet, and will try again")
		if !kube.Sleep(ctx, backoff.Step()) {
			return
		}
	}
}
