package cluster

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// The control plane and the harness act as the admin, so only identities are logged.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
rules:
- {level: Metadata, userGroups: ["system:serviceaccounts"]}
- {level: None}
`

// auditLog follows the API server's audit log.
type auditLog struct {
	file, policyFile string

	mu      sync.Mutex
	offset  int64
	byUser  map[string][]*Request
	pending map[string]*Request // By audit ID.
}

type auditEvent struct {
	AuditID, Stage, Verb, RequestURI string
	User                             struct{ Username string }
	ObjectRef                        struct{ Resource, Subresource, Namespace, Name string }
	ResponseStatus                   struct{ Code int }
	RequestReceivedTimestamp         time.Time
}

func newAuditLog(dir string) (*auditLog, error) {
	a := &auditLog{
		file:       filepath.Join(dir, "audit.log"),
		policyFile: filepath.Join(dir, "audit.yaml"),
		byUser:     map[string][]*Request{},
		pending:    map[string]*Request{},
	}
	return a, errors.Join(os.WriteFile(a.file, nil, 0o600), os.WriteFile(a.policyFile, []byte(auditPolicy), 0o600))
}

func (a *auditLog) requests(user string) (Requests, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.catchUp(); err != nil {
		return nil, err
	}
	requests := slices.Grow(Requests{}, len(a.byUser[user]))
	for _, r := range a.byUser[user] {
		requests = append(requests, *r)
	}
	return requests, nil
}

// abandonPending is called when the API server is dead, and will answer nothing more.
func (a *auditLog) abandonPending() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.catchUp(); err != nil {
		return err
	}
	for _, r := range a.pending {
		r.pending = false
	}
	clear(a.pending)
	return os.Truncate(a.file, a.offset) // It may have died in the middle of a line.
}

func (a *auditLog) catchUp() error {
	file, err := os.Open(a.file)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(a.offset, io.SeekStart); err != nil {
		return err
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		var event auditEvent
		if err := json.Unmarshal(line, &event); err != nil {
			return fmt.Errorf("%s at byte %d: %w", a.file, a.offset, err)
		}
		a.add(event)
		a.offset += int64(len(line))
	}
}

func (a *auditLog) add(event auditEvent) {
	ref := event.ObjectRef
	if event.Stage == "RequestReceived" {
		r := &Request{
			Verb: event.Verb, URI: event.RequestURI, Received: event.RequestReceivedTimestamp, pending: true,
			Resource: ref.Resource, Subresource: ref.Subresource, Namespace: ref.Namespace, Name: ref.Name,
		}
		a.pending[event.AuditID] = r
		a.byUser[event.User.Username] = append(a.byUser[event.User.Username], r)
	} else if r := a.pending[event.AuditID]; r != nil {
		// The name in a create is known only once the body has been read.
		r.Name, r.Code, r.pending = ref.Name, event.ResponseStatus.Code, false
		delete(a.pending, event.AuditID)
	}
}
