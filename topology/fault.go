package topology

import (
	"regexp"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/kube"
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

// retries spaces out the attempts that follow a failure.
type retries struct{ backoff wait.Backoff }

func newRetries() *retries { return &retries{kube.Backoff(15 * time.Second)} }

// after takes the outcome of an attempt. After a success, its channel never delivers.
func (r *retries) after(err error) <-chan time.Time {
	if err == nil {
		*r = *newRetries()
		return nil
	}
	return time.After(r.backoff.Step())
}
