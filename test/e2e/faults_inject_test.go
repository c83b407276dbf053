package e2e

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

type (
	proxyFault   = func(http.ResponseWriter, *http.Request, http.Handler)
	requestMatch = func(*http.Request) bool
)

func everyRequest(*http.Request) bool { return true }

func writesNodeOrReport(r *http.Request) bool {
	return r.Method != http.MethodGet && slices.Contains([]string{"a", "status", "nodefeatures"}, path.Base(r.URL.Path))
}

func streamsList(r *http.Request) bool { return r.URL.Query().Has("sendInitialEvents") }

func resumesWatch(r *http.Request) bool { return cluster.IsWatch(r) && !streamsList(r) }

func readsInputs(r *http.Request) bool {
	return r.Method == http.MethodGet && slices.Contains([]string{"nodefeatures", "nodefeaturerules"}, path.Base(r.URL.Path))
}

// strikes counts the requests that a fault has met.
type strikes struct{ atomic.Int64 }

// on applies a fault to the requests that match, and leaves the rest to otherwise, if that is given.
func (s *strikes) on(matches requestMatch, fault proxyFault, otherwise ...proxyFault) proxyFault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		switch {
		case matches(r):
			s.Add(1)
			fault(w, r, forward)
		case len(otherwise) > 0:
			otherwise[0](w, r, forward)
		default:
			forward.ServeHTTP(w, r)
		}
	}
}

func (s *strikes) await(e *cluster.Env, least int64) {
	e.Eventually("the fault to strike", func() error {
		if got := s.Load(); got < least {
			return fmt.Errorf("it has %d times, want %d", got, least)
		}
		return nil
	})
}

func statusJSON(code int, reason metav1.StatusReason) string {
	return fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","message":"injected","reason":%q,"code":%d}`, reason, code)
}

func answerWith(code int, reason metav1.StatusReason) proxyFault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		if code == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		w.WriteHeader(code)
		fmt.Fprint(w, statusJSON(code, reason))
	}
}

func answerUnavailable(w http.ResponseWriter, r *http.Request, forward http.Handler) {
	answerWith(http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable)(w, r, forward)
}

func passOn(w http.ResponseWriter, r *http.Request, forward http.Handler) { forward.ServeHTTP(w, r) }

// resumeTooLate makes the API server itself end a watch with a 410.
func resumeTooLate(w http.ResponseWriter, r *http.Request, forward http.Handler) {
	r = r.Clone(r.Context())
	query := r.URL.Query()
	query.Set("resourceVersion", "1")
	r.URL.RawQuery = query.Encode()
	forward.ServeHTTP(w, r)
}

// filteredReply passes on what filter leaves of each piece of a body.
type filteredReply struct {
	http.ResponseWriter
	filter func([]byte) []byte
}

func (f filteredReply) Write(piece []byte) (int, error) {
	_, err := f.ResponseWriter.Write(f.filter(piece))
	return len(piece), err
}

func (f filteredReply) Unwrap() http.ResponseWriter { return f.ResponseWriter }

// muteWatches keeps the matching watches open, but has them hear nothing once muted is set. It must not be unset.
func muteWatches(matches requestMatch, muted *atomic.Bool) proxyFault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if cluster.IsWatch(r) && matches(r) {
			w = filteredReply{w, func(piece []byte) []byte {
				if muted.Load() {
					return nil
				}
				return piece
			}}
		}
		forward.ServeHTTP(w, r)
	}
}

// cutAfterOneEvent ends a JSON stream after its first line, with last.
func cutAfterOneEvent(last string) proxyFault {
	return func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		ctx, cut := context.WithCancel(r.Context())
		defer cut()
		forward.ServeHTTP(filteredReply{w, func(piece []byte) []byte {
			if ctx.Err() != nil {
				return nil
			}
			if end := bytes.IndexByte(piece, '\n'); end >= 0 {
				cut()
				return slices.Concat(piece[:end+1], []byte(last))
			}
			return piece
		}}, r.WithContext(ctx))
	}
}
