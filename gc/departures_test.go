package gc

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

func at(seconds int) time.Time { return time.Unix(int64(1_000_000+seconds), 0) }

func TestWhenADepartureIsDue(t *testing.T) {
	for name, test := range map[string]struct {
		then func(*departures)
		want time.Time
	}{
		"after the grace":                {func(*departures) {}, at(60)},
		"a sweep does not put it off":    {func(d *departures) { d.missed("a", at(30)) }, at(60)},
		"never, once the node is back":   {func(d *departures) { d.returned("a") }, time.Time{}},
		"a full grace after it re-left":  {func(d *departures) { d.returned("a"); d.left("a", at(30)) }, at(90)},
		"also if its return went unseen": {func(d *departures) { d.left("a", at(30)) }, at(90)},
	} {
		d := newDepartures(time.Minute)
		d.left("a", at(0))
		test.then(d)
		if batch, next := d.due(at(59), 10); len(batch) > 0 || !next.Equal(test.want) {
			t.Errorf("%s: %d are due, and the next at %v, want %v", name, len(batch), next, test.want)
		}
	}
}

func TestAnOldLookDoesNotSettleANewDeparture(t *testing.T) {
	d := newDepartures(time.Minute)
	d.left("a", at(0))
	batch, _ := d.due(at(60), 10)
	d.returned("a")
	d.left("a", at(61))
	if d.lasts(batch[0]) {
		t.Error("the first departure outlasts the node's return")
	}
	d.settle(batch[0], at(62), time.Time{}, nil)
	if _, next := d.due(at(62), 10); !next.Equal(at(121)) {
		t.Errorf("the second departure is due at %v", next)
	}
}

func TestFaultsBackOffWithoutEnd(t *testing.T) {
	d := newDepartures(0)
	now, delay := at(0), time.Duration(0)
	d.left("a", now)
	for range 30 {
		batch, _ := d.due(now, 1)
		d.settle(batch[0], now, time.Time{}, errors.New("refused"))
		_, next := d.due(now, 1)
		now, delay = next, next.Sub(now)
	}
	if delay < maxBackoff || delay > 2*maxBackoff {
		t.Errorf("the last delay is %s", delay)
	}
}

func TestBatchesAreBoundedAndOldestFirst(t *testing.T) {
	d := newDepartures(0)
	for i := range 5000 {
		d.left(fmt.Sprint(i), at(i))
	}
	batch, next := d.due(at(9999), batchSize)
	if len(batch) != batchSize || batch[0].node != "0" || !next.Equal(at(batchSize)) {
		t.Errorf("got %d from node %s, and the next at %v", len(batch), batch[0].node, next)
	}
}

func TestByAge(t *testing.T) {
	objects := []Object{{Name: "old", created: at(0)}, {Name: "new", created: at(90)}, {Name: "borderline", created: at(40)}}
	if ripe, again := byAge(objects, time.Minute, at(100)); len(ripe) != 1 || ripe[0].Name != "old" || !again.Equal(at(101)) {
		t.Errorf("ripe: %v, again at %v", ripe, again)
	}
	if ripe, again := byAge(objects, 0, at(90)); len(ripe) != 3 || !again.IsZero() {
		t.Errorf("without a grace, ripe: %v, again at %v", ripe, again)
	}
}

func TestConfigNamesTheBadFlag(t *testing.T) {
	if err := DefaultConfig().Validate(); err != nil {
		t.Error(err)
	}
	for flag, cfg := range map[string]Config{
		"-gc-interval": {}, "-node-grace": {Interval: 1, NodeGrace: -1}, "-list-size": {Interval: 1, ListSize: -1},
	} {
		if err := cfg.Validate(); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("a bad %s gives %v", flag, err)
		}
	}
}
