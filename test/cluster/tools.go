package cluster

import "path/filepath"

// Helm runs Helm with full rights, by default in the test's namespace.
// It is for the caller to judge the exit code.
func (e *Env) Helm(args ...string) Result {
	e.t.Helper()
	helm, err := e.store.Helm(e.Ctx)
	e.Must(err)
	return e.Run(Command{Program: helm, Args: args, Env: append(e.toolEnv(),
		"HELM_NAMESPACE="+e.Namespace,
		"HELM_CACHE_HOME="+e.path("helm/cache"),
		"HELM_CONFIG_HOME="+e.path("helm/config"),
		"HELM_DATA_HOME="+e.path("helm/data"),
	)})
}

// Kubectl runs kubectl with full rights, by default in the test's namespace.
// It is for the caller to judge the exit code.
func (e *Env) Kubectl(args ...string) Result {
	e.t.Helper()
	kubectl, err := e.store.Kubectl(e.Ctx)
	e.Must(err)
	return e.Run(Command{Program: kubectl, Args: args, Env: e.toolEnv()})
}

// toolEnv sets the namespace in a kubeconfig, since a flag would clash with manifests that name their own.
func (e *Env) toolEnv() []string {
	e.t.Helper()
	kubeconfig := e.path(e.Namespace + ".kubeconfig")
	e.Must(writeKubeconfig(kubeconfig, e.Config, e.Namespace))
	return []string{"KUBECONFIG=" + kubeconfig, "KUBECACHEDIR=" + e.path("kube-cache"), "KUBERC=off"}
}

// Path returns the absolute form of a path that is relative to the top of the checkout.
func (e *Env) Path(rel string) string { return filepath.Join(e.root, rel) }
