package gc

import (
	"context"
	"errors"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/kube"
)

// sweeper finds the nodes that left unseen, by the objects that they left behind. It deletes only FeatureSets itself.
type sweeper struct {
	cfg      Config
	client   metadata.Interface
	exists   func(node string) bool
	departed *departures
	metrics  metrics

	mu    sync.Mutex
	fault error
}

func (s *sweeper) run(ctx context.Context) {
	backoff := kube.Backoff(maxBackoff)
	for {
		err := s.sweep(ctx)
		if ctx.Err() != nil {
			return
		}
		s.mu.Lock()
		s.fault = err
		s.mu.Unlock()

		delay := s.cfg.Interval
		if err != nil {
			delay = min(delay, backoff.Step())
			klog.ErrorS(err, "Cannot sweep, and will try again", "after", delay)
		} else {
			backoff = kube.Backoff(maxBackoff)
		}
		if !kube.Sleep(ctx, delay) {
			return
		}
	}
}

func (s *sweeper) sweep(ctx context.Context) error {
	sets, err := listSets(ctx, s.client, metav1.NamespaceAll)
	errs, inUse, orphans := []error{err}, setsInUse{}, 0
	for _, k := range kinds {
		errs = append(errs, k.each(ctx, s.client, metav1.NamespaceAll, metav1.ListOptions{Limit: s.cfg.ListSize},
			func(node string, found metav1.Object) {
				inUse.add(found)
				if !s.exists(node) {
					orphans++
					s.departed.missed(node, time.Now())
				}
			}))
	}
	if orphans > 0 {
		klog.InfoS("Found objects of absent nodes", "objects", orphans, "nodeGrace", s.cfg.NodeGrace)
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return s.deleteSets(ctx, inUse.unused(sets))
}

// health returns nil if the last sweep succeeded.
func (s *sweeper) health() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fault
}
