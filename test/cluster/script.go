package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
)

// T is the part of *testing.T that the harness uses.
type T interface {
	Helper()
	Context() context.Context
	Cleanup(func())
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
}

// Script runs body as the testing package runs a test, for programs that are not tests.
// It returns the failures, after running the cleanups. Logf writes to log.
func Script(ctx context.Context, log io.Writer, body func(T)) error {
	ctx, cancel := context.WithCancel(ctx)
	s := &script{ctx: ctx, log: log}
	runToExit(func() { body(s) })
	cancel()
	for i := len(s.cleanups) - 1; i >= 0; i-- {
		runToExit(s.cleanups[i])
	}
	return errors.Join(s.failures...)
}

// runToExit gives f a goroutine of its own, which Fatalf may end.
func runToExit(f func()) {
	var group sync.WaitGroup
	group.Go(f)
	group.Wait()
}

type script struct {
	ctx context.Context

	mu       sync.Mutex
	log      io.Writer
	cleanups []func()
	failures []error
}

func (s *script) Helper() {}

func (s *script) Context() context.Context { return s.ctx }

func (s *script) Cleanup(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, f)
}

func (s *script) Logf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Fprintf(s.log, format+"\n", args...)
}

func (s *script) Errorf(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures = append(s.failures, fmt.Errorf(format, args...))
}

func (s *script) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}

func (s *script) Failed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.failures) > 0
}
