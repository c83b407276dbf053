package cluster

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// Request is one request in the API server's audit log.
type Request struct {
	// Verb is Kubernetes's: get, list, watch, create, update, patch, delete or deletecollection.
	Verb string
	// Resource is empty for a request such as discovery, which has only a URI.
	Resource, Subresource, Namespace, Name string
	URI                                    string
	// Code is the HTTP status, or 0 if the API server was stopped before it answered.
	Code     int
	Received time.Time

	pending bool
}

func (r Request) String() string {
	return fmt.Sprintf("%s %s: %d", r.Verb, cmp.Or(path.Join(r.Resource, r.Name, r.Subresource), r.URI), r.Code)
}

// Requests is a list of requests. Its filters chain: len(requests.For("nodes").Writes()).
type Requests []Request

// Where returns the requests that keep accepts.
func (rs Requests) Where(keep func(Request) bool) Requests {
	return slices.DeleteFunc(slices.Clone(rs), func(r Request) bool { return !keep(r) })
}

// For returns the requests for a resource and its subresources.
func (rs Requests) For(resource string) Requests {
	return rs.Where(func(r Request) bool { return r.Resource == resource })
}

// Verbs returns the requests with one of the verbs.
func (rs Requests) Verbs(verbs ...string) Requests {
	return rs.Where(func(r Request) bool { return slices.Contains(verbs, r.Verb) })
}

// Writes returns the requests that try to change something.
func (rs Requests) Writes() Requests {
	return rs.Verbs("create", "update", "patch", "delete", "deletecollection")
}

// Reads returns gets and lists, but not watches.
func (rs Requests) Reads() Requests { return rs.Verbs("get", "list") }

// String has one request a line.
func (rs Requests) String() string {
	var lines strings.Builder
	for _, r := range rs {
		fmt.Fprintln(&lines, r)
	}
	return lines.String()
}
