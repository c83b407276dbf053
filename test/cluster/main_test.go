package cluster

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
)

var shared *Cluster

// roleVariable makes the test binary play another part.
const roleVariable = "HOLDFAST_HARNESS_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "":
		os.Exit(Main(m, &shared))
	case "owner":
		playOwner()
	case "node owner":
		os.Exit(MainWithKubelet(nodeOwner{}, &shared))
	default:
		playDaemon()
	}
}

// wantFailure runs body with a T of its own, and checks that it fails with the message.
func wantFailure(t *testing.T, e *Env, message string, body func(*Env)) {
	t.Helper()
	err := Script(t.Context(), io.Discard, func(t T) { body(e.With(t)) })
	if !strings.Contains(fmt.Sprint(err), message) {
		t.Errorf("got the failure %v, want %q", err, message)
	}
}
