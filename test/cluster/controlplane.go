package cluster

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/holdfast-k8s/holdfast/test/internal/programs"
)

const etcdModule = "tools/etcd"

// The node lifecycle controller is left out: with no kubelet it would taint every Node.
const controllers = "garbagecollector,daemonset,deployment,replicaset,job,serviceaccount,namespace," +
	"clusterrole-aggregation,root-ca-cert-publisher"

func (c *Cluster) start(ctx context.Context) error {
	if err := c.configure(ctx); err != nil {
		return err
	}
	if err := c.startEtcd(ctx); err != nil {
		return err
	}
	if err := c.startAPIServer(ctx); err != nil {
		return err
	}
	// The garbage collector looks for new kinds at its start, then only every 30 seconds.
	if err := c.installCRDs(ctx, crdFiles); err != nil {
		return err
	}
	for _, controller := range c.controllers {
		if err := controller.start(); err != nil {
			return err
		}
	}
	c.kubelet = startKubelet(c.Client)
	c.onStop = append(c.onStop, c.kubelet.stop)
	if c.hasRealNode() {
		return c.startRealNode(ctx)
	}
	return nil
}

func (c *Cluster) configure(ctx context.Context) error {
	paths, err := c.store.Kubernetes(ctx)
	if err != nil {
		return err
	}
	etcd, err := c.store.Etcd(ctx, filepath.Join(c.root, etcdModule))
	if err != nil {
		return err
	}
	var ports [3]int
	for i := range ports {
		port, release, err := reservePort()
		if err != nil {
			return err
		}
		ports[i] = port
		c.onStop = append(c.onStop, release)
	}
	bindAddress := "127.0.0.1"
	if c.hasRealNode() {
		// With no kube-proxy, the API server itself answers at its Service's address. The network is private.
		bindAddress, ports[2] = "0.0.0.0", 443
	}
	if c.credentials, err = writeCredentials(c.Dir); err != nil {
		return err
	}
	if c.audit, err = newAuditLog(c.Dir); err != nil {
		return err
	}
	if err := c.connect(ports[2]); err != nil {
		return err
	}

	c.etcdURL = loopbackURL("http", ports[0])
	c.etcd = c.newComponent(etcd, c.etcdArgs(loopbackURL("http", ports[1]))...)
	c.apiServer = c.newComponent(paths[programs.APIServer], c.apiServerArgs(bindAddress, ports[2])...)
	common := []string{"--kubeconfig=" + c.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"}
	c.controllers = []*component{
		c.newComponent(paths[programs.Scheduler], common...),
		c.newComponent(paths[programs.ControllerManager],
			append([]string{"--controllers=" + controllers, "--root-ca-file=" + c.credentials.certFile}, common...)...),
	}
	return nil
}

func (c *Cluster) connect(port int) (err error) {
	c.Config = &rest.Config{
		Host:            loopbackURL("https", port),
		BearerToken:     c.credentials.adminToken,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.credentials.cert},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
	if c.Client, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	if c.Dynamic, err = dynamic.NewForConfig(c.Config); err != nil {
		return err
	}
	c.Kubeconfig = c.path("admin.kubeconfig")
	return writeKubeconfig(c.Kubeconfig, c.Config, "default")
}

func (c *Cluster) etcdArgs(peerURL string) []string {
	return append([]string{
		"--data-dir=" + c.path("etcd"),
		"--listen-client-urls=" + c.etcdURL,
		"--advertise-client-urls=" + c.etcdURL,
		"--listen-peer-urls=" + peerURL,
		"--initial-advertise-peer-urls=" + peerURL,
		"--initial-cluster=default=" + peerURL,
		"--unsafe-no-fsync",
		"--heartbeat-interval=20",
		"--election-timeout=200",
		"--quota-backend-bytes=8000000000",
		"--watch-progress-notify-interval=2s",
		"--log-level=warn",
	}, c.options.EtcdArgs...)
}

func (c *Cluster) apiServerArgs(bindAddress string, port int) []string {
	return append([]string{
		"--etcd-servers=" + c.etcdURL,
		"--bind-address=" + bindAddress,
		"--secure-port=" + strconv.Itoa(port),
		// A loopback address is accepted only if it is not published as an endpoint.
		"--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=" + apiServiceIP + "/24",
		"--kubelet-preferred-address-types=InternalIP",
		"--tls-cert-file=" + c.credentials.certFile,
		"--tls-private-key-file=" + c.credentials.keyFile,
		"--token-auth-file=" + c.credentials.tokenFile,
		"--service-account-issuer=https://holdfast.invalid",
		"--service-account-key-file=" + c.credentials.keyFile,
		"--service-account-signing-key-file=" + c.credentials.keyFile,
		"--authorization-mode=Node,RBAC",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--allow-privileged",
		"--audit-policy-file=" + c.audit.policyFile,
		"--audit-log-path=" + c.audit.file,
		"--audit-log-maxsize=100000",
	}, c.options.APIServerArgs...)
}

func (c *Cluster) startEtcd(ctx context.Context) error {
	return c.etcd.startAndWait(ctx, func(ctx context.Context) error {
		_, err := httpGet(ctx, c.etcdURL+"/health")
		return err
	})
}

func (c *Cluster) startAPIServer(ctx context.Context) error {
	return c.apiServer.startAndWait(ctx, func(ctx context.Context) error {
		return c.Client.CoreV1().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

// StopAPIServer kills the API server.
func (e *Env) StopAPIServer() {
	e.t.Helper()
	e.apiServer.kill()
	e.Must(e.audit.abandonPending())
}

// StartAPIServer starts the API server again at the same address, and waits until it is ready.
func (e *Env) StartAPIServer() {
	e.t.Helper()
	e.Must(e.startAPIServer(e.Ctx))
}

// StopEtcd kills etcd. Its data stays.
func (e *Env) StopEtcd() { e.etcd.kill() }

// StartEtcd starts etcd again, and waits until the API server, if that is running, is ready.
func (e *Env) StartEtcd() {
	e.t.Helper()
	e.Must(e.startEtcd(e.Ctx))
	if e.apiServer.running() {
		e.StartAPIServer()
	}
}

func loopbackURL(scheme string, port int) string {
	return fmt.Sprintf("%s://127.0.0.1:%d", scheme, port)
}
