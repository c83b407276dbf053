// Package cluster runs a real Kubernetes control plane for tests and programs: etcd, the API
// server, the controller manager and the scheduler, on loopback, without root or containers.
// RBAC, OwnerReferencesPermissionEnforcement and the audit log are on, and the CRDs are installed.
// No process outlives the caller, however that ends.
//
// The tests of a package share one cluster and take turns, because a master acts on every Node:
//
//	var shared *cluster.Cluster
//
//	func TestMain(m *testing.M) { os.Exit(cluster.Main(m, &shared)) }
//
//	func TestLabelStays(t *testing.T) {
//		e := shared.Use(t) // No Nodes, pods or NFD objects; a fresh e.Namespace.
//		e.CreateNode("a")
//		node := e.RecordNode("a")
//
//		master := e.NewIdentity("master", cluster.Rights{Cluster: rules})
//		e.Start(cluster.Command{Args: []string{"master"}, As: master}).WaitReady()
//
//		e.CreateDaemonSet("worker")
//		pod := e.WaitForDaemonPod("worker", "a")
//		worker := e.Start(cluster.Command{Args: []string{"worker"}, Env: cluster.PodEnv(pod)})
//
//		labelled := node.WaitFor("labels", cluster.HasLabel(key))
//		worker.Stop()
//		e.DeletePod(pod)
//		node.AssertKept(labelled, cluster.Values{Labels: labelled.Node.Labels})
//	}
//
// Methods of [Env], [Identity], [Daemon] and [Recorder] fail the test rather than return errors,
// and wait up to [Timeout]. Programs that are not tests get a [T] from [Script].
//
//   - Clients: [Cluster] has Client, Dynamic, Config and Kubeconfig, all with full rights. See also
//     [Env.Apply], [Env.NodeFeature] and [Env.InstallCRDs].
//   - Rights and request counts: [Env.NewIdentity], [Identity.SetRights], [Identity.Requests].
//   - The holdfast binary: [Env.Start] for daemons, [Env.Run] for commands.
//   - Other programs: [Env.Helm] and [Env.Kubectl], with [Env.Path] for files in the checkout; [Env.StartRegistry].
//   - Nodes and pods: [Env.CreateNode], [Env.CreateDaemonSet], [Env.SchedulePod]. No container
//     runs: a stand-in for the kubelet reports pods ready and finishes their deletion.
//   - Every revision of a Node: [Env.RecordNode].
//   - Waiting: [Env.Eventually].
//   - Outages: [Env.StopAPIServer], [Env.StopEtcd] and their Start counterparts;
//     [Env.SnapshotEtcd].
//   - Faults in one client's requests: [Env.NewProxy].
//
// The binary is built once per run, with the race detector if the caller has it; a race in a
// daemon fails the test. The build honours GOFLAGS, so GOFLAGS=-overlay=FILE reaches it.
// HOLDFAST_BINARY names a binary to use instead. Pass -count=1 to go test, whose cache
// does not know that a test depends on the binary's source.
//
// The Kubernetes programs come from PATH, else conda-forge, else the official release. etcd is
// built from tools/etcd. Helm is a pinned release, unless HOLDFAST_HELM names another binary.
// All are kept in "holdfast" under [os.UserCacheDir].
//
// # Real pods
//
// [MainWithKubelet], in place of [Main], adds containerd and a kubelet, whose Node is [RealNode].
// It needs Linux, root, containerd, the CNI plugins and buildah. Without them each test skips and
// says why, or fails if HOLDFAST_REQUIRE_KUBELET is 1.
//
//   - Images: [Env.Image] builds the Dockerfile. See also [PauseImage], [Env.LoadImage] and
//     [Env.TagImage]. Nothing can be pulled.
//   - Pods reach the API server as in any cluster, and tests reach pods at their IP addresses.
//     There is no DNS, and no other Service works.
//   - The kubelet: [Env.ConfigureKubelet], [Env.StopKubelet] and [Env.StartKubelet].
//   - Logs: [Env.PodLog]. A test that fails shows the state and log of every pod.
//   - The node's files: tests may write to [FeaturesDir]. /boot has a small kernel configuration,
//     but a worker prefers /proc/config.gz if the kernel has that. /sys is the host's.
//
// The tests and the cluster run in network, mount and PID namespaces of their own, with no route
// out. What they write to /boot, /etc, /run, /var/lib and /var/log stays there. A second process
// removes the run's files and cgroups when it ends, even by SIGKILL.
package cluster
