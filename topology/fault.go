package topology

import (
	"regexp"
	"sync"

	"k8s.io/klog/v2"
)

// fault is a state that is logged when it changes, not at each attempt.
type fault struct {
	begins, ends string

	mu      sync.Mutex
	current error
}

func (f *fault) set(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case err != nil && (f.current == nil || withoutNumbers(err) != withoutNumbers(f.current)):
		klog.ErrorS(err, f.begins)
	case err == nil && f.current != nil:
		klog.InfoS(f.ends)
	}
	f.current = err
}

func (f *fault) err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.current
}

var numbers = regexp.MustCompile(`\d+`)

// withoutNumbers makes errors equal that differ only in a time or a port.
func withoutNumbers(err error) string { return numbers.ReplaceAllString(err.Error(), "") }
