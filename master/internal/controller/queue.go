package controller

import (
	"container/list"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
)

const (
	firstRetry = 10 * time.Millisecond
	lastRetry  = 10 * time.Second
	// After this many urgent nodes in a row, one of the others gets a turn.
	urgentRun = 8
)

// queue holds nodes by the value of their node-name label, which is all that a report need say of its node.
// A node that has news of its own goes ahead of those that a change to the whole cluster put there.
type queue struct {
	workqueue.TypedRateLimitingInterface[string]
	order *twoLanes
}

func newQueue() queue {
	order := &twoLanes{urgent: map[string]bool{}, slowPlaces: map[string]*list.Element{}}
	return queue{order: order, TypedRateLimitingInterface: workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, lastRetry),
		workqueue.TypedRateLimitingQueueConfig[string]{
			DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[string]{
				Queue: workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[string]{Queue: order}),
			}),
		})}
}

func (q queue) addUrgent(key string) {
	q.order.hurry(key)
	q.Add(key)
}

// twoLanes is the order of a work queue.
type twoLanes struct {
	mu sync.Mutex
	// urgent has the keys that take the fast lane when they are next pushed.
	urgent     map[string]bool
	fast, slow list.List
	slowPlaces map[string]*list.Element
	run        int
}

func (l *twoLanes) hurry(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.urgent[key] = true
}

// Touch is called for a key that is added while it waits.
func (l *twoLanes) Touch(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if place := l.slowPlaces[key]; place != nil && l.urgent[key] {
		l.fast.PushBack(l.slow.Remove(place))
		delete(l.slowPlaces, key)
	}
	delete(l.urgent, key)
}

func (l *twoLanes) Push(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.urgent[key] {
		l.fast.PushBack(key)
	} else {
		l.slowPlaces[key] = l.slow.PushBack(key)
	}
	delete(l.urgent, key)
}

func (l *twoLanes) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.fast.Len() + l.slow.Len()
}

func (l *twoLanes) Pop() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fast.Len() > 0 && (l.run < urgentRun || l.slow.Len() == 0) {
		l.run++
		return l.fast.Remove(l.fast.Front()).(string)
	}
	key := l.slow.Remove(l.slow.Front()).(string)
	delete(l.slowPlaces, key)
	l.run = 0
	return key
}
