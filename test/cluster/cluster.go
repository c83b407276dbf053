package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/holdfast-k8s/holdfast/test/internal/programs"
)

// Options adjust a cluster. The zero value is what tests use.
type Options struct {
	// APIServerArgs and EtcdArgs follow the harness's own arguments.
	APIServerArgs, EtcdArgs []string
	// Logf announces slow steps such as downloads. By default they go to standard error.
	Logf func(format string, args ...any)

	// podCgroup asks for RealNode, and names the cgroup of its containers. Only an isolated process may set it.
	podCgroup string
}

// Cluster is a running control plane.
type Cluster struct {
	// Client, Dynamic, Config and Kubeconfig have full rights and no rate limit.
	Client     kubernetes.Interface
	Dynamic    dynamic.Interface
	Config     *rest.Config
	Kubeconfig string
	// Dir holds the cluster's data and logs until Stop.
	Dir string

	root        string // The checkout.
	options     Options
	store       programs.Store
	credentials credentials
	etcdURL     string
	audit       *auditLog
	kubelet     *kubelet
	real        *realNode // Nil in a plain cluster.
	unavailable error     // Why there is no cluster at all.

	etcd, apiServer *component
	controllers     []*component

	buildOnce sync.Once
	binary    string
	buildErr  error

	inUse  sync.Mutex
	onStop []func()
}

// Start starts a cluster and waits until it serves the CRDs. ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	store, err := programs.Default()
	if err != nil {
		return nil, err
	}
	if options.Logf != nil {
		store.Logf = options.Logf
	}
	root, err := findCheckout()
	if err != nil {
		return nil, err
	}
	dir, remove, err := newWorkDir(os.TempDir())
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir, root: root, options: options, store: store, onStop: []func(){remove}}
	if err := c.start(ctx); err != nil {
		c.Stop()
		return nil, fmt.Errorf("start the cluster: %w", err)
	}
	return c, nil
}

// Stop ends the control plane and deletes its files.
func (c *Cluster) Stop() {
	for i := len(c.onStop) - 1; i >= 0; i-- {
		c.onStop[i]()
	}
	c.onStop = nil
}

// Main is the body of a TestMain: it starts a cluster, stores it in shared, runs the tests,
// stops the cluster and returns the exit code.
func Main(m interface{ Run() int }, shared **Cluster) int { return runTests(m, shared, Options{}) }

func runTests(m interface{ Run() int }, shared **Cluster, options Options) int {
	c, err := Start(context.Background(), options)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer c.Stop()
	*shared = c
	return m.Run()
}

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir, name) }

func findCheckout() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, etcdModule, "go.mod")); err == nil {
			return dir, nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("the working directory is not inside a checkout of Holdfast")
		}
		dir = parent
	}
}
