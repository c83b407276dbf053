package notice

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestSettler(t *testing.T) {
	var storm []int
	for at := 0; at < 2000; at += 90 {
		storm = append(storm, at)
	}
	for name, tc := range map[string]struct {
		gap         time.Duration
		pokes, want []int // milliseconds
	}{
		"quiet":          {},
		"one event":      {pokes: []int{0}, want: []int{250}},
		"burst":          {pokes: []int{0, 100, 200}, want: []int{450}},
		"two bursts":     {pokes: []int{0, 300}, want: []int{250, 550}},
		"storm":          {pokes: storm, want: []int{700, 1420, 2140}},
		"storm with gap": {gap: time.Second, pokes: storm, want: []int{700, 1700, 2700}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began, s, calls := time.Now(), newSettler(), make(chan int, 100)
				go s.run(t.Context(), tc.gap, func() { calls <- int(time.Since(began).Milliseconds()) })
				for _, at := range tc.pokes {
					time.Sleep(time.Duration(at)*time.Millisecond - time.Since(began))
					s.poke()
				}
				time.Sleep(time.Minute)
				var got []int
				for len(calls) > 0 {
					got = append(got, <-calls)
				}
				if !slices.Equal(got, tc.want) {
					t.Errorf("calls at %v ms, want %v", got, tc.want)
				}
			})
		})
	}
}
