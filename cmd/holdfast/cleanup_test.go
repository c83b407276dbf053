package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/holdfast-k8s/holdfast/gc"
)

func TestCleanupTakesOnlyAClearYes(t *testing.T) {
	for answer, yes := range map[string]bool{"y\n": true, "YES\r\n": true, "\n": false, "n\n": false, "yep\n": false, "": false, "y": false} {
		if err := confirmCleanup(t.Context(), strings.NewReader(answer), io.Discard); (err == nil) != yes {
			t.Errorf("the answer %q gives %v", answer, err)
		}
	}
}

func TestCleanupQuestionEndsOnInterrupt(t *testing.T) {
	silent, keyboard := io.Pipe()
	defer func() { _ = keyboard.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if confirmCleanup(ctx, silent, io.Discard) == nil {
		t.Error("an interrupt counts as yes")
	}
}

func TestCleanupOfALargeClusterReadsShort(t *testing.T) {
	plan := &gc.Cleanup{NodesSeen: 5001, Keys: map[string]map[string]int{"label": {"x/a": 5000, "x/b": 10}, "taint": {"x/t:NoSchedule": 1}}}
	var outcome gc.Outcome
	for i := range 5000 {
		node := fmt.Sprint("n", i)
		plan.Nodes = append(plan.Nodes, node)
		plan.Objects = append(plan.Objects, gc.Object{Kind: "NodeFeature", Namespace: "nfd", Name: node})
		outcome.Failures = append(outcome.Failures, gc.Failure{Name: node, Err: errors.New("refused")})
	}
	want := `In the cluster at https://example, cleanup will:
  Remove from 5000 of 5001 Nodes (n0, n1, n2 and 4997 more):
    5010 labels, such as x/a
    1 taint: x/t:NoSchedule
  Delete 5000 NodeFeatures (nfd/n0, nfd/n1, nfd/n2 and 4997 more)
`
	if diff := cmp.Diff(want, describeCleanup(plan, "https://example", true)); diff != "" {
		t.Errorf("plan (-want +got):\n%s", diff)
	}
	if text := outcomeError(outcome).Error(); !strings.HasSuffix(text, "  n9: refused\n  and 4990 more") {
		t.Errorf("failures:\n%s", text)
	}
}

func TestCleanupFailsIfSomethingCameBack(t *testing.T) {
	if err := outcomeError(gc.Outcome{Nodes: 1, Returned: []string{"a"}}); err == nil || !strings.Contains(err.Error(), "came back (a)") {
		t.Errorf("got %v", err)
	}
}

func TestCleanupProgress(t *testing.T) {
	for _, test := range []struct {
		inPlace               bool
		total, lines, returns int
	}{{false, 3, 1, 0}, {false, 9999, 10, 0}, {true, 200, 1, 200}} {
		var out strings.Builder
		progress := cleanupProgress{&out, test.inPlace, test.total}
		for done := range test.total {
			progress.show(done + 1)
		}
		progress.end()
		text := out.String()
		if strings.Count(text, "\n") != test.lines || strings.Count(text, "\r") != test.returns ||
			!strings.HasSuffix(text, fmt.Sprintf("%d of %[1]d\n", test.total)) {
			t.Errorf("%+v: %q", test, text)
		}
	}
}
