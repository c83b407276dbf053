package e2e

import (
	"encoding/base64"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-k8s/holdfast/internal/compat"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const (
	anyKernel = `{tag: kernel, rules: [{name: any, matchFeatures: [{feature: kernel.version, matchExpressions: {major: {op: Exists}}}]}]}`
	noKernel  = `{tag: future, weight: 5, description: one day, rules: [{name: far, matchFeatures: [{feature: kernel.version, matchExpressions: {major: {op: Gt, value: ["99"]}}}]}]}`
	needsGPU  = `{rules: [{name: gpu, ` + onGPU + `}]}`
)

// compatUser has run docker login.
type compatUser struct {
	t    *testing.T
	home host
}

func newCompatUser(t *testing.T, r imageRepository) compatUser {
	home := host{r.e, t.TempDir()}
	login := base64.StdEncoding.EncodeToString([]byte(cluster.RegistryUser + ":" + cluster.RegistryPassword))
	home.write(".docker/config.json", `{"auths": {"`+r.host+`": {"auth": "`+login+`"}}}`)
	home.write("ca.crt", string(r.e.Config.CAData))
	for _, name := range []string{"holdfast", "nfd"} {
		r.e.Must(os.Symlink(r.e.Binary(), home.path(name)))
	}
	return compatUser{t, home}
}

// expect runs a line like "[INPUT |] [NAME=VALUE] PROGRAM FLAGS", and looks for a text, whatever its spacing.
func (u compatUser) expect(line string, code int, text string) {
	u.t.Helper()
	command := cluster.Command{Env: []string{"HOME=" + u.home.root, "SSL_CERT_FILE=" + u.home.path("ca.crt"), "DOCKER_CONFIG=", "XDG_RUNTIME_DIR=", "REGISTRY_AUTH_FILE="}}
	words := strings.Fields(line)
	if words[1] == "|" {
		command.Stdin, words = words[0]+"\n", words[2:]
	}
	if strings.Contains(words[0], "=") {
		command.Env, words = append(command.Env, words[0]), words[1:]
	}
	command.Program, command.Args = u.home.path(words[0]), append([]string{"compat", "validate-node"}, words[1:]...)
	result := u.home.e.Run(command)
	if said := result.Stdout + result.Stderr; result.ExitCode != code || !strings.Contains(strings.Join(strings.Fields(said), " "), text) {
		u.t.Errorf("%s: want exit %d with %q, got %d:\n%s", line, code, text, result.ExitCode, said)
	}
}

func TestCompatOnThisMachine(t *testing.T) {
	r := newImageRepository(shared.Use(t))
	user, image := newCompatUser(t, r), " --image "+r.host+"/app"
	latest := r.pushImage("latest", "amd64")[1]
	r.attach(latest, compat.ArtifactType, "2024", "older")
	r.require(latest, anyKernel+","+noKernel)
	r.attach(latest, compat.ArtifactType, "2023", "oldest, but attached last")
	r.attach(latest, "application/other", "2026", "of another type")
	r.pushImage("bare", "amd64")
	r.require(r.pushImage("typo", "amd64")[1], strings.Replace(noKernel, "matchFeatures", "matchFeature", 1))
	r.require(r.pushImage("invalid", "amd64")[1], strings.Replace(noKernel, "Gt", "Above", 1))

	user.expect("holdfast"+image, 3, `Set 2, tag future, weight 5: one day rule "far" does not match FEATURE EXPECTED ACTUAL NO kernel.version major Gt [99]`)
	user.expect("holdfast -tags kernel"+image, 0, "/app:latest is compatible with this machine.")
	user.expect("holdfast -o json"+image, 3, `"compatible": false`)
	user.expect("holdfast -tags kernal"+image, 1, "the artifact has: kernel, future")
	user.expect("holdfast"+image+":bare", 1, "has no compatibility artifact")
	user.expect("holdfast"+image+":none", 1, "has no such image")
	user.expect("holdfast"+image+":typo", 1, ":2: compatibilities[0].rules[0].matchFeature: unknown key")
	user.expect("holdfast"+image+":invalid", 3, "It cannot be told")
	user.expect("holdfast -node="+image, 2, "is empty")

	user.expect("nfd"+image, 0, `RULE: FAR - FAIL Feature Expression Matcher Type Status kernel.version.major {op: "Gt", value: ["99"]} matchExpression FAIL`)
	user.expect("nfd --output-json --tags future"+image, 0, `[{"rules":[{"name":"far","isMatch":false,`)
	user.expect("nfd --output-json --tags none"+image, 0, "[]Warning")
	user.expect("nfd"+image+":typo", 0, "Warning")
	user.expect("nfd"+image+":invalid", 1, "Above")
	user.expect("nfd --plain-http", 1, "--image")

	image += " --tags kernel"
	user.expect("DOCKER_CONFIG=/none holdfast"+image, 1, "docker login")
	user.home.write("broken/config.json", `{"credsStore": "not-installed"}`)
	broken := "DOCKER_CONFIG=" + user.home.path("broken")
	user.expect(broken+" holdfast"+image, 1, "broken/config.json cannot be read")
	user.expect(broken+" nfd --plain-http --image "+r.front(t)+"/app", 0, "RULE: ANY - OK")
	user.expect("SSL_CERT_FILE=/none holdfast"+image, 1, "SSL_CERT_FILE")
	user.expect("secret | DOCKER_CONFIG=/none holdfast --registry-username tester --registry-password-stdin"+image, 0, "is compatible")
	user.expect("wrong | holdfast --registry-username tester --registry-password-stdin"+image, 1, "401")
	image = " --registry-token-stdin --tags kernel --image " + r.front(t) + "/app"
	user.expect("token | holdfast"+image, 1, "pass --plain-http")
	user.expect("token | holdfast --plain-http"+image, 0, "is compatible")
	user.expect("broken | nfd --plain-http"+image, 1, "listing what is attached")
}

func TestCompatOnALiveNode(t *testing.T) {
	e := shared.Use(t)
	r := newImageRepository(e)
	user, image := newCompatUser(t, r), " -master-args= -image "+r.host+"/app"
	parts := r.pushImage("latest", "amd64", "arm64")
	r.require(parts[0], needsGPU)
	r.require(parts[1], noKernel)
	parts = r.pushImage("both", "amd64", "arm64")
	r.require(parts[1], noKernel)
	r.require(parts[2], needsGPU)
	r.require(r.pushImage("intel", "amd64")[1], needsGPU)
	for node, architecture := range map[string]string{"gpu": "amd64", "plain": "amd64", "unread": "amd64", "arm": "arm64", "silent": "amd64"} {
		e.CreateNode(node, cluster.WithLabels(labels{corev1.LabelArchStable: architecture}))
		machine := newHost(t, e)
		switch node {
		case "silent":
			continue
		case "plain":
			machine.unplugGPU()
			machine.plug("0000:02:00.0", "0200", "8086")
		case "unread":
			machine.remove("sys/bus/pci/devices")
			machine.write("sys/bus/pci/devices", "no folder")
		}
		if result := e.Run(machine.worker(nil, onNode(node), "-oneshot")); result.ExitCode != 0 {
			t.Fatal(result.Stderr)
		}
	}
	user.expect("holdfast -node gpu"+image, 0, "is compatible with gpu.")
	user.expect("holdfast -node plain"+image, 3, `NO pci.device vendor In [10de] "8086"`)
	user.expect("holdfast -node unread"+image, 3, "unknown: no data from worker:pci.device")
	user.expect("holdfast -node silent"+image, 1, "no report describes silent")
	user.expect("holdfast -node arm"+image, 3, `rule "far"`)
	user.expect("holdfast -node arm"+image+":both", 0, `rule "gpu"`)
	user.expect("holdfast -node arm"+image+":intel", 3, "is not compatible with arm: it is not built for linux/arm64.")
	user.expect("holdfast -node arm -platform linux"+image+":both", 3, `rule "far"`)
	user.expect("holdfast -node gpu -platform linux/amd64"+image+":both", 0, `rule "gpu"`)
	user.expect("holdfast -node gpu -platform linux/s390x"+image, 1, "not built for linux/s390x")
}
