package topology

import (
	"context"
	"errors"
	"fmt"
	"slices"

	nrt "github.com/k8stopologyawareschedwg/noderesourcetopology-api/pkg/apis/topology/v1alpha2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/klog/v2"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/topology/internal/describe"
	"github.com/holdfast-k8s/holdfast/topology/internal/kubelet"
	"github.com/holdfast-k8s/holdfast/topology/internal/numa"
)

// scanner looks at a node. It reads everything anew each time, since devices come and go and kubelets restart.
type scanner struct {
	env     Environment
	host    hostfs.FS
	kubelet kubeletAccess
	options describe.Options
	errors  prometheus.Counter

	// policy is the last that could be read.
	policy      kubelet.Policy
	policyFault fault
	misplaced   []string
}

func newScanner(cfg Config, env Environment, registry prometheus.Registerer) (*scanner, error) {
	host, err := hostfs.New(env.HostRoot)
	if err != nil {
		return nil, err
	}
	s := &scanner{
		env: env, host: host, policyFault: fault{begins: "Using the kubelet's last known config", ends: "The kubelet's config can be read again"},
		options: describe.Options{
			Node: env.NodeName, Fingerprint: cfg.PodsFingerprint, Excluded: slices.Concat(cfg.ExcludeList[everyone], cfg.ExcludeList[env.NodeName]),
		},
		errors: promauto.With(registry).NewCounter(prometheus.CounterOpts{
			Name: "nfd_topology_updater_scan_errors_total", Help: "Scans that failed, or that had to use the kubelet's last known config.",
		}),
	}
	if cfg.WatchNamespace != everyone {
		s.options.Namespace = cfg.WatchNamespace
	}
	s.kubelet, err = cfg.Kubelet.resolve(host, env)
	return s, err
}

func (s *scanner) scan(ctx context.Context) (*nrt.NodeResourceTopology, error) {
	var (
		scan describe.Scan
		errs [3]error
	)
	scan.Policy, errs[0] = s.readPolicy(ctx)
	scan.Machine, errs[1] = numa.Read(s.host)
	scan.Resources, errs[2] = s.readResources(ctx)
	err := errors.Join(errs[:]...)
	if err != nil || s.policyFault.err() != nil {
		s.errors.Inc()
	}
	if err != nil {
		return nil, err
	}
	object, misplaced := describe.Object(scan, s.options)
	if len(misplaced) > 0 && !slices.Equal(misplaced, s.misplaced) {
		klog.InfoS("Leaving out what names a NUMA node that this machine does not have", "resources", misplaced)
	}
	s.misplaced = misplaced
	return object, nil
}

func (s *scanner) readPolicy(ctx context.Context) (kubelet.Policy, error) {
	policy, err := s.kubelet.config.Policy(ctx)
	if err == nil {
		s.policy = policy
	} else if s.policy.Name == "" || ctx.Err() != nil {
		return policy, err
	}
	s.policyFault.set(err)
	return s.policy, nil
}

func (s *scanner) readResources(ctx context.Context) (kubelet.Resources, error) {
	resources, err := s.kubelet.socket.Resources(ctx)
	// A kubelet that has just started answers before it has heard of its pods, and would call everything free.
	if err == nil && s.env.PodName != "" && !slices.ContainsFunc(resources.Pods, func(pod *podresources.PodResources) bool {
		return pod.GetName() == s.env.PodName
	}) {
		err = fmt.Errorf("the kubelet does not list this pod (POD_NAME is %s), so it is still starting", s.env.PodName)
	}
	return resources, err
}
