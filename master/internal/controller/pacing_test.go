package controller

import (
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clocktest "k8s.io/utils/clock/testing"
)

func drain(q queue) (keys []string) {
	for q.Len() > 0 {
		key, _ := q.Get()
		q.Done(key)
		keys = append(keys, key)
	}
	return keys
}

func TestUrgentNodesGoFirstButStarveNone(t *testing.T) {
	q := newQueue()
	defer q.ShutDown()
	q.Add("busy")
	busy, _ := q.Get()
	for _, key := range []string{"a", "b", "c"} {
		q.Add(key)
	}
	q.addUrgent("c")
	q.addUrgent("new")
	q.addUrgent("new")
	q.addUrgent(busy)
	q.Done(busy)
	if got, want := drain(q), []string{"c", "new", "busy", "a", "b"}; !slices.Equal(got, want) {
		t.Errorf("the order is %v, want %v", got, want)
	}

	q.Add("slow")
	for i := range 3 * urgentRun {
		q.addUrgent(strconv.Itoa(i))
	}
	if place := slices.Index(drain(q), "slow"); place != urgentRun {
		t.Errorf("the slow node had its turn at place %d", place)
	}
	if left := len(q.order.urgent) + len(q.order.slowPlaces); left > 0 {
		t.Errorf("an empty queue remembers %d keys", left)
	}
}

func TestTheThrottleFollowsPushback(t *testing.T) {
	th := throttle{clock: clocktest.NewFakePassiveClock(time.Now())}
	gapAfter := func(times int, err error) time.Duration {
		for range times {
			th.note(err)
		}
		first := th.reserve()
		return th.reserve() - first
	}
	if gap := gapAfter(100, apierrors.NewInternalError(errors.New("a webhook failed"))); gap != 0 {
		t.Errorf("one node's trouble spaces writes by %v", gap)
	}
	if gap := gapAfter(10, apierrors.NewTooManyRequests("", 0)); gap != longestGap {
		t.Errorf("pushback spaces writes by %v", gap)
	}
	if gap := gapAfter(20, nil); gap != 0 {
		t.Errorf("after recovery writes are spaced by %v", gap)
	}
}
