package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/gc"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

func TestGCDeletesOnlyTheObjectsOfDepartedNodes(t *testing.T) {
	e := shared.Use(t)
	stem := strings.Repeat("a123456789.", 22) + "long-node-"
	longLeaves, longStays := stem+"1", stem+"2"
	elsewhere := e.CreateNamespace()
	for _, node := range []string{"leaves", "stays", longLeaves, longStays} {
		e.CreateNode(node)
		putNodeFeature(e, e.Namespace, node, node, nil)
	}
	putNodeFeature(e, elsewhere, "vendor", "leaves", nil)
	putNodeFeature(e, elsewhere, "vendor-long", longLeaves, map[string]string{api.NodeNameAnnotation: longLeaves})
	putNodeFeature(e, elsewhere, "orphan", "left-earlier", nil)
	putNodeFeature(e, elsewhere, "names-no-node", "", nil)

	id := e.NewIdentity("gc", nfdGCRights("list", "delete"))
	daemon := e.Start(cluster.Command{Args: []string{"gc", "-node-grace=0", "-list-size=2"}, As: id}).WaitReady()
	waitForNodeFeatures(e, "leaves", "stays", longLeaves, longStays, "vendor", "vendor-long", "names-no-node")
	e.DeleteNode("leaves")
	e.DeleteNode(longLeaves)
	waitForNodeFeatures(e, "stays", longStays, "names-no-node")
	waitForGCMetric(e, daemon, "nfd_gc_objects_deleted_total", 5)

	busy := len(id.Requests())
	letTimePass(e, 2*time.Second)
	if idle := id.Requests()[busy:]; len(idle) > 0 {
		t.Errorf("an idle gc sent:\n%s", idle)
	}
	// It may ask for FeatureSets, and does without them.
	if refused := id.Requests().Where(func(r cluster.Request) bool { return r.Code == http.StatusForbidden && r.Resource != "featuresets" }); len(refused) > 0 {
		t.Errorf("NFD's rights did not allow:\n%s", refused)
	}
	if _, found := daemon.Metrics().Sum("nfd_gc_build_info"); !found {
		t.Error("there is no nfd_gc_build_info")
	}
	if code := daemon.Stop(); code != 0 {
		t.Errorf("SIGTERM ended it with %d", code)
	}
}

func TestGCGivesAFullGrace(t *testing.T) {
	const grace = 4 * time.Second
	e := shared.Use(t)
	for _, node := range []string{"flaps", "returns", "leaves"} {
		e.CreateNode(node)
	}
	putNodeFeature(e, e.Namespace, "flaps", "flaps", nil)
	putNodeFeature(e, e.Namespace, "returns", "returns", nil)
	id := e.NewIdentity("gc", nfdGCRights("list", "delete"))
	e.Start(cluster.Command{Args: []string{"gc", "-node-grace=" + grace.String(), "-gc-interval=1s"}, As: id}).WaitReady()

	// Only a later sweep can find this one. By the time it goes, the others are older than the grace.
	graceBegan := map[string]time.Time{"orphan": time.Now()}
	putNodeFeature(e, e.Namespace, "orphan", "never-joined", nil)
	waitForNodeFeatures(e, "flaps", "returns")

	for _, node := range []string{"flaps", "returns"} {
		e.DeleteNode(node)
		e.CreateNode(node)
	}
	e.DeleteNode("leaves")
	letTimePass(e, grace/2)
	graceBegan["young"], graceBegan["flaps"] = time.Now(), time.Now()
	putNodeFeature(e, e.Namespace, "young", "leaves", nil)
	e.DeleteNode("flaps")
	waitForNodeFeatures(e, "returns")

	for _, request := range id.Requests().Verbs("delete") {
		if waited := request.Received.Sub(graceBegan[request.Name]); waited < grace {
			t.Errorf("%s was deleted %s into a grace of %s", request.Name, waited, grace)
		}
	}
}

// Each case acts between two of gc's requests, while its Node cache hears nothing.
func TestGCSparesWhatChangesUnderIt(t *testing.T) {
	listsObjectsOfNode := func(r *http.Request) bool { return r.URL.Query().Has("labelSelector") }
	deletes := func(r *http.Request) bool { return r.Method == http.MethodDelete }
	for name, test := range map[string]struct {
		before func(*http.Request) bool
		report func(*cluster.Env)
	}{
		"the node joins after the sweep": {listsObjectsOfNode, func(*cluster.Env) {}},
		"it joins after the live read and updates its report": {deletes, func(e *cluster.Env) {
			_, err := e.Dynamic.Resource(cluster.NodeFeatures).Namespace(e.Namespace).Patch(e.Ctx, "joins", types.MergePatchType,
				[]byte(`{"spec":{"labels":{"fresh":"true"}}}`), metav1.PatchOptions{})
			e.Must(err)
		}},
		"it joins after the live read and replaces its report": {deletes, func(e *cluster.Env) {
			e.DeleteNodeFeature("joins")
			putNodeFeature(e, e.Namespace, "joins", "joins", nil)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			e := shared.Use(t)
			putNodeFeature(e, e.Namespace, "joins", "joins", nil)
			id := e.NewIdentity("gc", nfdGCRights("list", "delete"))
			config, pause := pauseBefore(e, id.Config, test.before)
			ctx, cancel := context.WithCancel(e.Ctx)
			ended := make(chan error, 1)
			go func() {
				ended <- gc.Run(ctx, gc.Config{Interval: 200 * time.Millisecond}, gc.Environment{Cluster: config})
			}()
			defer func() {
				cancel()
				e.Must(<-ended)
			}()

			pause.during(func() {
				e.CreateNode("joins")
				test.report(e)
			})
			// Two more rounds show that the first, and a retry of it, have ended.
			for range 2 {
				putNodeFeature(e, e.Namespace, "marker", "never-joined", nil)
				e.Eventually("the marker is collected", func() error {
					if e.NodeFeature("marker") != nil {
						return errors.New("it is still there")
					}
					return nil
				})
			}
			if e.NodeFeature("joins") == nil {
				t.Errorf("the report of a node that had joined was deleted:\n%s", id.Requests().Writes())
			}
		})
	}
}

func TestGCRetriesAndSaysWhenItCannotWork(t *testing.T) {
	e := shared.Use(t)
	putNodeFeature(e, e.Namespace, "orphan", "left", nil)
	id := e.NewIdentity("gc", cluster.Rights{})
	daemon := e.Start(cluster.Command{Args: []string{"gc", "-node-grace=0"}, As: id})
	unreadyOver := func(resource string) {
		t.Helper()
		e.Eventually("/readyz complains of "+resource, func() error {
			if body, err := daemon.Get("/readyz"); err == nil || !strings.Contains(body+err.Error(), "cannot list resource \""+resource) {
				return fmt.Errorf("it answers %q, %w", body, err)
			}
			_, err := daemon.Get("/healthz")
			return err
		})
	}
	unreadyOver("nodes")
	id.SetRights(nfdGCRights("get"))
	unreadyOver("nodefeatures")
	id.SetRights(nfdGCRights("list"))
	daemon.WaitReady()
	waitForGCMetric(e, daemon, "nfd_gc_object_delete_failures_total", 2)
	id.SetRights(nfdGCRights("list", "delete"))
	waitForNodeFeatures(e)
}

func TestGCToleratesAMissingCRD(t *testing.T) {
	e := shared.Use(t)
	removeNodeFeatureCRD(e)
	daemon := e.Start(cluster.Command{Args: []string{"gc", "-node-grace=0", "-gc-interval=300ms"}}).WaitReady()
	if strings.Contains(daemon.Log(), "Cannot") {
		t.Errorf("it complains:\n%s", daemon.Log())
	}
	e.InstallCRDs()
	putNodeFeature(e, e.Namespace, "orphan", "left", nil)
	waitForNodeFeatures(e)
}

func TestGCSharesListsAmongNodesThatLeaveTogether(t *testing.T) {
	const nodes = 250
	e := shared.Use(t)
	for i := range nodes {
		name := fmt.Sprintf("%s-%03d", strings.Repeat("n", 59), i)
		putNodeFeature(e, e.Namespace, name, name, nil)
	}
	id := e.NewIdentity("gc", nfdGCRights("list", "delete"))
	daemon := e.Start(cluster.Command{Args: []string{"gc", "-node-grace=0"}, As: id}).WaitReady()
	waitForGCMetric(e, daemon, "nfd_gc_objects_deleted_total", nodes)
	requests := id.Requests().For(api.NodeFeatures)
	if lists, deletes := len(requests.Reads()), len(requests.Writes()); lists > 10 || deletes != nodes {
		t.Errorf("%d departed nodes took %d lists and %d deletes", nodes, lists, deletes)
	}
}

// nfdGCRights are those of NFD's chart when the verbs for NodeFeatures are list and delete.
func nfdGCRights(verbs ...string) cluster.Rights {
	return cluster.Rights{Cluster: []rbacv1.PolicyRule{
		cluster.Rule("", "nodes", "list", "watch"),
		cluster.Rule(nfd.SchemeGroupVersion.Group, api.NodeFeatures, verbs...),
		cluster.Rule(topologyGroup, topologies, verbs...),
	}}
}

func putNodeFeature(e *cluster.Env, namespace, name, node string, annotations map[string]string) {
	object := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{}}}
	object.SetGroupVersionKind(nfd.SchemeGroupVersion.WithKind("NodeFeature"))
	object.SetName(name)
	object.SetAnnotations(annotations)
	if node != "" {
		object.SetLabels(map[string]string{nfd.NodeFeatureObjNodeNameLabel: api.NodeLabelValue(node)})
	}
	_, err := e.Dynamic.Resource(cluster.NodeFeatures).Namespace(namespace).Create(e.Ctx, object, metav1.CreateOptions{})
	e.Must(err)
}

// onlyNodeFeatures returns nil if these are the names of the NodeFeatures in all namespaces.
func onlyNodeFeatures(e *cluster.Env, want ...string) error {
	list, err := e.Dynamic.Resource(cluster.NodeFeatures).List(e.Ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var names []string
	for _, object := range list.Items {
		names = append(names, object.GetName())
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(names)), cmpopts.EquateEmpty()); diff != "" {
		return fmt.Errorf("NodeFeatures (-want +got):\n%s", diff)
	}
	return nil
}

func waitForNodeFeatures(e *cluster.Env, want ...string) {
	e.Eventually("the right NodeFeatures are left", func() error { return onlyNodeFeatures(e, want...) })
}

func waitForGCMetric(e *cluster.Env, daemon *cluster.Daemon, name string, least float64) {
	e.Eventually(name, func() error {
		if got, _ := daemon.Metrics().Sum(name, `kind="NodeFeature"`); got < least {
			return fmt.Errorf("it is %v, want %v", got, least)
		}
		return nil
	})
}

func removeNodeFeatureCRD(e *cluster.Env) {
	e.Must(e.Dynamic.Resource(cluster.CRDs).Delete(e.Ctx, cluster.NodeFeatures.GroupResource().String(), metav1.DeleteOptions{}))
	e.Eventually("the CRD is gone", func() error {
		if onlyNodeFeatures(e) == nil {
			return errors.New("it is still served")
		}
		return nil
	})
}

// letTimePass is for when the passing of time is itself what a test is about.
func letTimePass(e *cluster.Env, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-e.Ctx.Done():
	}
}

// requestPause stops a client just before one request to the real server. From then on its watches hear nothing.
type requestPause struct {
	e                *cluster.Env
	next             http.RoundTripper
	matches          func(*http.Request) bool
	once             sync.Once
	reached, resumed chan struct{}
}

func pauseBefore(e *cluster.Env, config *rest.Config, matches func(*http.Request) bool) (*rest.Config, *requestPause) {
	pause := &requestPause{e: e, matches: matches, reached: make(chan struct{}), resumed: make(chan struct{})}
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		pause.next = next
		return pause
	})
	return config, pause
}

func (p *requestPause) during(act func()) {
	defer close(p.resumed)
	select {
	case <-p.reached:
		act()
	case <-time.After(cluster.Timeout):
		p.e.Must(errors.New("the request to pause at never came"))
	}
}

func (p *requestPause) RoundTrip(request *http.Request) (*http.Response, error) {
	if p.matches(request) {
		p.once.Do(func() { close(p.reached) })
		<-p.resumed
	}
	response, err := p.next.RoundTrip(request)
	if err == nil && request.URL.Query().Has("watch") {
		response.Body = stalledBody{response.Body, p.reached, request.Context().Done()}
	}
	return response, err
}

type stalledBody struct {
	io.ReadCloser
	from, until <-chan struct{}
}

func (b stalledBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	select {
	case <-b.from:
		<-b.until
		return 0, context.Canceled
	default:
		return n, err
	}
}
