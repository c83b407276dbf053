package leader

import (
	"context"
	"math"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/kube"
)

// lease is one candidate's view of the Lease. Every write is conditional on the version that it saw.
type lease struct {
	client *kube.LeaseClient
	Options

	seen *coordinationv1.Lease
	// since is when the spec was first seen as it is. The holder's own timestamps are from another clock.
	since time.Time
}

// claim takes or renews the Lease. It returns false with no error if another holds it.
func (l *lease) claim(ctx context.Context) (held bool, err error) {
	// A leader's renewal is one request, unless someone else has touched the Lease.
	if l.holder() == l.Identity && l.note(l.client.Update(ctx, l.claimed(l.seen), metav1.UpdateOptions{})) == nil {
		return true, nil
	}
	switch err := l.note(l.client.Get(ctx, api.LeaseName, metav1.GetOptions{})); {
	case apierrors.IsNotFound(err) && l.isAnothers():
		return false, nil // Its holder leads until it has noticed.
	case apierrors.IsNotFound(err):
		fresh := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: api.LeaseName}}
		return true, l.note(l.client.Create(ctx, l.claimed(fresh), metav1.CreateOptions{}))
	case err != nil:
		return false, err
	}
	if l.isAnothers() {
		return false, nil
	}
	return true, l.note(l.client.Update(ctx, l.claimed(l.seen), metav1.UpdateOptions{}))
}

// release lets the next candidate lead at once, if the Lease is this one's.
func (l *lease) release(ctx context.Context) error {
	if err := l.note(l.client.Get(ctx, api.LeaseName, metav1.GetOptions{})); err != nil || l.holder() != l.Identity {
		return err
	}
	free := l.seen.DeepCopy()
	free.Spec.HolderIdentity, free.Spec.LeaseDurationSeconds = new(""), new(int32(1))
	return l.note(l.client.Update(ctx, free, metav1.UpdateOptions{}))
}

func (l *lease) isAnothers() bool {
	holder := l.holder()
	return holder != "" && holder != l.Identity && time.Since(l.since) < time.Duration(ptr.Deref(l.seen.Spec.LeaseDurationSeconds, 0))*time.Second
}

func (l *lease) holder() string {
	if l.seen == nil {
		return ""
	}
	return ptr.Deref(l.seen.Spec.HolderIdentity, "")
}

// note takes in the reply to a request, and returns its error.
func (l *lease) note(reply *coordinationv1.Lease, err error) error {
	if err != nil {
		return err
	}
	if l.seen == nil || !equality.Semantic.DeepEqual(l.seen.Spec, reply.Spec) {
		l.since = time.Now()
	}
	l.seen = reply
	return nil
}

func (l *lease) claimed(from *coordinationv1.Lease) *coordinationv1.Lease {
	next, now := from.DeepCopy(), metav1.NowMicro()
	if ptr.Deref(from.Spec.HolderIdentity, "") != l.Identity {
		next.Spec.AcquireTime, next.Spec.LeaseTransitions = &now, new(ptr.Deref(from.Spec.LeaseTransitions, -1)+1)
	}
	// Rounding down could let another lead before this one's deadline.
	next.Spec.LeaseDurationSeconds = new(int32(math.Ceil(l.LeaseDuration.Seconds())))
	next.Spec.HolderIdentity, next.Spec.RenewTime = &l.Identity, &now
	return next
}
