package network

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/holdfast-k8s/holdfast/internal/hosttest"
	"github.com/holdfast-k8s/holdfast/worker/internal/detecttest"
)

// TestRealPodsChangeNothing runs itself again in namespaces of its own, where it makes and removes real links.
func TestRealPodsChangeNothing(t *testing.T) {
	const variable = "HOLDFAST_TEST_HOST_ROOT"
	root := os.Getenv(variable)
	if root == "" {
		root = hosttest.New(t, nil)
		const setUp = `mount -t sysfs sysfs "$0/sys" && ip link add br0 type bridge && ip link add name probe type veth && ip link del probe`
		unshare := []string{"--map-root-user", "--net", "--mount", "sh", "-c"}
		if output, err := exec.Command("unshare", append(unshare, setUp, root)...).CombinedOutput(); err != nil {
			t.Skipf("needs namespaces, ip, bridges and veth: %v: %s", err, output)
		}
		inner := exec.Command("unshare", append(unshare, setUp+` && exec "$@"`, root, os.Args[0], "-test.run=^"+t.Name()+"$")...)
		inner.Env = append(os.Environ(), variable+"="+root)
		if output, err := inner.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	detector := detecttest.Detector(t, root, New(DefaultConfig()))
	want := detecttest.Instances(detector.Pass(t.Context()), "network.virtual")
	if len(want) == 0 || want[0]["name"] != "br0" {
		t.Fatalf("the bridge is not in %v", want)
	}
	var script strings.Builder
	for i := range 20 {
		fmt.Fprintf(&script, "link add pod%[1]d type veth peer name peer%[1]d\nlink set pod%[1]d up\nlink set peer%[1]d up\nlink del pod%[1]d\n", i)
	}
	pods := exec.CommandContext(t.Context(), "ip", "-batch", "-")
	pods.Stdin = strings.NewReader(script.String())
	done := make(chan error, 1)
	go func() { done <- pods.Run() }()
	for len(done) == 0 {
		got := detector.Pass(t.Context())
		if diff := cmp.Diff(want, detecttest.Instances(got, "network.virtual")); diff != "" || len(detecttest.Faults(got)) > 0 {
			t.Fatal(detecttest.Faults(got), diff)
		}
	}
	if err := <-done; err != nil {
		t.Fatal(err)
	}
}
