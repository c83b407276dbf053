package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Env is one test's turn on a cluster.
type Env struct {
	*Cluster
	// Ctx ends when the test does, before its cleanups run.
	Ctx context.Context
	// Namespace is new for this test. Identities, pods and daemons are in it.
	Namespace string

	t T
}

// Use resets the cluster and gives it to a test until that ends. Afterwards the control plane is
// up, the CRDs but NodeResourceTopology's are installed, and there are no Nodes, pods, workloads, NFD objects, admission
// policies, or cluster roles and bindings beyond the built-in ones.
// Other objects outside a namespace, such as webhooks, are for each test to delete.
// Under [MainWithKubelet] there is one Node, [RealNode]: ready, empty, and as its kubelet registered it.
func (c *Cluster) Use(t T) *Env {
	t.Helper()
	if c.unavailable != nil {
		refuse(t, c.unavailable, requireKubeletVariable)
	}
	if !c.inUse.TryLock() {
		t.Fatalf("another test has the cluster: do not use t.Parallel, and use Env.With in a subtest")
	}
	t.Cleanup(c.inUse.Unlock)
	e := &Env{Cluster: c, Ctx: t.Context(), t: t}
	t.Cleanup(func() {
		for _, p := range c.controllers {
			if !p.running() {
				t.Errorf("%s has exited:\n%s", p.path, logTail(p.logFile, 30))
			}
		}
		if c.hasRealNode() && t.Failed() {
			e.logPods()
		}
	})
	e.reset()
	e.Namespace = e.CreateNamespace()
	return e
}

// With returns the same turn, not reset, reporting to a subtest.
func (e *Env) With(t T) *Env {
	return &Env{Cluster: e.Cluster, Ctx: t.Context(), Namespace: e.Namespace, t: t}
}

// Must fails the test if err is not nil.
func (e *Env) Must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatalf("%v", err)
	}
}

// CreateNamespace creates a namespace with a new name, ready for pods.
func (e *Env) CreateNamespace() string {
	e.t.Helper()
	namespace, err := e.Client.CoreV1().Namespaces().Create(e.Ctx,
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "holdfast-"}}, metav1.CreateOptions{})
	e.Must(err)
	e.wait("the default service account", func(ctx context.Context) error {
		_, err := e.Client.CoreV1().ServiceAccounts(namespace.Name).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
	return namespace.Name
}
