package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Timeout bounds every wait. It is generous, because it only decides how soon a failure shows.
const Timeout = 90 * time.Second

// finalError ends a poll at once.
type finalError struct{ error }

func (f finalError) Unwrap() error { return f.error }

// poll calls check until it returns nil. Otherwise it returns the last complaint.
func poll(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, Timeout, fmt.Errorf("timed out after %v", Timeout))
	defer cancel()
	var last error
	for delay := 2 * time.Millisecond; ; delay = min(2*delay, 50*time.Millisecond) {
		err := check(ctx)
		if err == nil || errors.As(err, &finalError{}) {
			return err
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), last)
		case <-time.After(delay):
		}
	}
}

// Eventually waits until check returns nil, or fails the test with its last error.
// It is for things that come true and stay so; a Recorder shows that something never changed.
func (e *Env) Eventually(what string, check func() error) {
	e.t.Helper()
	e.wait(what, func(context.Context) error { return check() })
}

func (e *Env) wait(what string, check func(context.Context) error) {
	e.t.Helper()
	if err := poll(e.Ctx, check); err != nil {
		e.t.Fatalf("waiting for %s: %v", what, err)
	}
}

// httpGet returns the body, and an error unless the status is 200.
func httpGet(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
