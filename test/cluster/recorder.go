package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
)

// Revision is one stored state of a Node.
type Revision struct {
	// Index counts the recorder's revisions from 0.
	Index int
	// Node is nil if it did not exist. It must not be changed.
	Node *corev1.Node
	// Seen is when the recorder received it.
	Seen time.Time
}

// Recorder keeps every revision of a Node, through deletion and re-creation too.
//
// It watches etcd, because an API server that restarts cannot replay what was written just before.
// If it can ever have missed a revision, the test fails.
type Recorder struct {
	env       *Env
	name, key string

	mu        sync.Mutex
	revisions []Revision
	upTo      int64 // The record is complete up to this revision of etcd.
	broken    error
}

// RecordNode records a Node, which need not exist yet, from its present state until the test ends.
func (e *Env) RecordNode(name string) *Recorder {
	e.t.Helper()
	r := &Recorder{env: e, name: name, key: "/registry/minions/" + name}
	now, err := e.etcdGet(e.Ctx, r.key)
	e.Must(err)
	var first etcdValue
	if len(now.Values) > 0 {
		first = now.Values[0]
	}
	e.Must(r.add(first))
	r.upTo = now.Header.Revision

	var running sync.WaitGroup
	running.Go(func() { wait.UntilWithContext(e.Ctx, r.watch, 50*time.Millisecond) })
	e.t.Cleanup(func() {
		running.Wait()
		if r.broken != nil {
			e.t.Errorf("the record of Node %s is incomplete: %v", name, r.broken)
		}
	})
	return r
}

func (r *Recorder) watch(ctx context.Context) {
	_, upTo, err := r.state()
	if err != nil {
		return
	}
	// A lost connection is no gap: the next watch resumes where this one ended.
	_ = r.env.etcdWatch(ctx, r.key, upTo+1, func(result etcdWatchResult) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.broken = r.handle(result)
		return r.broken
	})
}

func (r *Recorder) handle(result etcdWatchResult) error {
	if result.Canceled {
		return fmt.Errorf("etcd ended the watch after revision %d, having compacted up to %d", r.upTo, result.CompactRevision)
	}
	if result.Created && result.Header.Revision < r.upTo {
		return fmt.Errorf("etcd went back from revision %d to %d", r.upTo, result.Header.Revision)
	}
	if !result.Created && len(result.Events) == 0 { // A progress notice.
		r.upTo = max(r.upTo, result.Header.Revision)
	}
	for _, event := range result.Events {
		if err := r.add(event.Value); err != nil {
			return err
		}
	}
	return nil
}

func (r *Recorder) add(stored etcdValue) error {
	revision := Revision{Index: len(r.revisions), Seen: time.Now()}
	if len(stored.Value) > 0 {
		revision.Node = &corev1.Node{}
		if err := runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), stored.Value, revision.Node); err != nil {
			return err
		}
		revision.Node.TypeMeta = metav1.TypeMeta{} // As a client returns it.
		revision.Node.ResourceVersion = strconv.FormatInt(stored.ModRevision, 10)
	}
	r.revisions, r.upTo = append(r.revisions, revision), stored.ModRevision
	return nil
}

func (r *Recorder) state() (revisions []Revision, upTo int64, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.broken != nil {
		err = finalError{r.broken}
	}
	return slices.Clip(r.revisions), r.upTo, err
}

// Revisions returns the whole record, with every write that was made before the call.
func (r *Recorder) Revisions() (revisions []Revision) {
	r.env.t.Helper()
	var target int64
	r.env.wait("etcd", func(ctx context.Context) error {
		now, err := r.env.etcdGet(ctx, r.key)
		target = now.Header.Revision
		if len(now.Values) > 0 {
			target = now.Values[0].ModRevision
		}
		return err
	})
	r.env.wait("the record of Node "+r.name, func(context.Context) (err error) {
		var upTo int64
		if revisions, upTo, err = r.state(); err == nil && upTo < target {
			return errors.New("the watch is behind")
		}
		return err
	})
	return revisions
}
