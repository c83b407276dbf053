package controller

import (
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"

	"github.com/holdfast-k8s/holdfast/internal/ledger"
	"github.com/holdfast-k8s/holdfast/internal/plan"
	"github.com/holdfast-k8s/holdfast/internal/ranges"
)

// Rewrites of a node with no new input are paced, yet stay well within the second that a repair may take.
const (
	rewritesPerSecond = 4
	rewriteBurst      = 10
)

// nodeState is what the leader remembers of a node, for metrics and to say things once. No hold depends on it.
type nodeState struct {
	// annotations are the node's when it was last as planned.
	annotations map[string]string
	holds       []heldKeys
	// reported is when a change of a report arrived that has not been acted on yet.
	reported time.Time
	// complaints is a checksum of the rejections and ignored reports that were last announced.
	complaints string
	// failure is why the last write failed.
	failure  error
	rewrites *rate.Limiter
}

type heldKeys struct {
	reason ledger.Reason
	since  time.Time
	count  int
}

type nodeStates struct {
	clock clock.PassiveClock

	mu    sync.Mutex
	nodes map[string]*nodeState
}

func newNodeStates(clock clock.PassiveClock) *nodeStates {
	return &nodeStates{clock: clock, nodes: map[string]*nodeState{}}
}

func (s *nodeStates) with(key string, use func(*nodeState)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nodes[key] == nil {
		s.nodes[key] = &nodeState{}
	}
	use(s.nodes[key])
}

func (s *nodeStates) each(use func(*nodeState)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, state := range s.nodes {
		use(state)
	}
}

func (s *nodeStates) forget(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.nodes, key)
}

func (s *nodeStates) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.nodes)
}

func (s *nodeStates) reportArrived(key string) {
	s.with(key, func(state *nodeState) {
		if state.reported.IsZero() {
			state.reported = s.clock.Now()
		}
	})
}

func (s *nodeStates) get(key string) (copied nodeState) {
	s.with(key, func(state *nodeState) { copied = *state })
	return copied
}

// rewriteDelay returns zero if the node may be rewritten now.
func (s *nodeStates) rewriteDelay(key string) (delay time.Duration) {
	s.with(key, func(state *nodeState) {
		if state.rewrites == nil {
			state.rewrites = rate.NewLimiter(rewritesPerSecond, rewriteBurst)
		}
		if !state.rewrites.AllowN(s.clock.Now(), 1) {
			delay = time.Second / rewritesPerSecond
		}
	})
	return delay
}

// failed reports whether the failure is news.
func (s *nodeStates) failed(key string, err error) (news bool) {
	s.with(key, func(state *nodeState) {
		news, state.failure = state.failure == nil || state.failure.Error() != err.Error(), err
	})
	return news
}

// refusal returns the error of a write that is still due, and failed for lack of a right.
func (s *nodeStates) refusal() (err error) {
	s.each(func(state *nodeState) {
		if lacksRight(state.failure) {
			err = state.failure
		}
	})
	return err
}

// planned notes a node's holds, which are in force whether or not the plan can be written.
func (s *nodeStates) planned(key string, result plan.Result) {
	var holds []heldKeys
	for _, hold := range result.Next.Holds {
		if len(hold.Keys) > 0 {
			holds = append(holds, heldKeys{hold.Reason, hold.Since, len(hold.Keys)})
		}
	}
	s.with(key, func(state *nodeState) { state.holds = holds })
}

// settled notes that a node is as planned, and reports whether the plan's complaints are news.
func (s *nodeStates) settled(key string, node *corev1.Node, result plan.Result, reported time.Time) (news bool) {
	var complaints string
	if len(result.Rejected)+len(result.Ignored) > 0 {
		complaints = ranges.Checksum(fmt.Sprintf("%s %s", result.Rejected, result.Ignored))
	}
	s.with(key, func(state *nodeState) {
		news = state.complaints != complaints
		state.annotations, state.complaints, state.failure = node.Annotations, complaints, nil
		if state.reported.Equal(reported) {
			state.reported = time.Time{}
		}
	})
	return news
}
