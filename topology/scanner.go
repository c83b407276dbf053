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

	"github.com/holdfast-k8s/holdfast/internal/daemon"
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
	policy  *policyCache

	misplaced []string
}

func newScanner(cfg Config, env Environment, registry prometheus.Registerer) (*scanner, error) {
	host, err := hostfs.New(env.HostRoot)
	if err != nil {
		return nil, err
	}
	s := &scanner{
		env: env, host: host,
		options: describe.Options{
			Node: env.NodeName, Fingerprint: cfg.PodsFingerprint, Excluded: slices.Concat(cfg.ExcludeList[everyone], cfg.ExcludeList[env.NodeName]),
		},
		errors: promauto.With(registry).NewCounter(prometheus.CounterOpts{
			Name: "nfd_topology_updater_scan_errors_total", Help: "Scans, and reads of the kubelet's config, that failed.",
		}),
	}
	if cfg.WatchNamespace != everyone {
		s.options.Namespace = cfg.WatchNamespace
	}
	s.kubelet, err = cfg.Kubelet.resolve(host, env)
	s.policy = &policyCache{source: s.kubelet.config, errors: s.errors, used: daemon.NewSignal()}
	return s, err
}

func (s *scanner) scan(ctx context.Context) (*nrt.NodeResourceTopology, error) {
	var (
		scan describe.Scan
		errs [3]error
	)
	scan.Policy, errs[0] = s.policy.get(ctx)
	scan.Machine, errs[1] = numa.Read(s.host)
	scan.Resources, errs[2] = s.readResources(ctx)
	if err := errors.Join(errs[:]...); err != nil {
		s.errors.Inc()
		return nil, err
	}
	object, misplaced := describe.Object(scan, s.options)
	if len(misplaced) > 0 && !slices.Equal(misplaced, s.misplaced) {
		klog.InfoS("Leaving out what is on no NUMA node of this machine", "resources", misplaced)
	}
	s.misplaced = misplaced
	return object, nil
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
