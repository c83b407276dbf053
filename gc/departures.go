package gc

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-k8s/holdfast/internal/daemon"
	"github.com/holdfast-k8s/holdfast/internal/kube"
)

// departure is one absence of a node. If the node returns and leaves again, that is another one.
type departure struct {
	node    string
	due     time.Time
	backoff wait.Backoff
}

// departures is the schedule of absent nodes whose objects are yet to be looked at.
type departures struct {
	grace time.Duration
	// added wakes the collector.
	added daemon.Signal

	mu     sync.Mutex
	byNode map[string]*departure
}

func newDepartures(grace time.Duration) *departures {
	return &departures{grace: grace, added: daemon.NewSignal(), byNode: map[string]*departure{}}
}

// left starts a full grace for a node that was just deleted.
func (d *departures) left(node string, now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.start(node, now)
}

// missed starts a grace for a node that is found to be absent, unless one is running.
func (d *departures) missed(node string, now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byNode[node] == nil {
		d.start(node, now)
	}
}

func (d *departures) start(node string, now time.Time) {
	d.byNode[node] = &departure{node: node, due: now.Add(d.grace), backoff: kube.Backoff(maxBackoff)}
	d.added.Raise()
}

func (d *departures) returned(node string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.byNode, node)
}

// due returns up to limit departures whose time has come, oldest first, and when the next one's does, if there is one.
func (d *departures) due(now time.Time, limit int) (batch []*departure, next time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, gone := range d.byNode {
		switch {
		case !gone.due.After(now):
			batch = append(batch, gone)
		case next.IsZero() || gone.due.Before(next):
			next = gone.due
		}
	}
	slices.SortFunc(batch, func(a, b *departure) int { return a.due.Compare(b.due) })
	if len(batch) > limit {
		return batch[:limit], batch[limit].due
	}
	return batch, next
}

// lasts reports whether the node has not been seen since this departure.
func (d *departures) lasts(gone *departure) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.byNode[gone.node] == gone
}

// settle records how a look at a departure ended: in a fault, with objects that must wait until again, or for good.
func (d *departures) settle(gone *departure, now, again time.Time, fault error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.byNode[gone.node] != gone:
	case fault != nil:
		gone.due = now.Add(gone.backoff.Step())
	case !again.IsZero():
		gone.due = again
	default:
		delete(d.byNode, gone.node)
	}
}
