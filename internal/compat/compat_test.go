package compat

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/hosttest"
	"github.com/holdfast-k8s/holdfast/internal/rules"
)

func mustHave(t *testing.T, input string, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("%s: got %v, want %s", input, got, want)
	}
}

func TestParseImage(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for name, want := range map[string]string{
		"busybox": "docker.io/library/busybox:latest", "busybox:1.2": "docker.io/library/busybox:1.2", "a/b": "docker.io/a/b:latest",
		"docker.io/busybox": "docker.io/library/busybox:latest", "localhost/a": "localhost/a:latest", "host:5000/a/b:c": "host:5000/a/b:c",
		"a.org/b:c" + digest: "a.org/b" + digest, "https://a.org/b": "has a scheme", "a.org/B": "is not the name of an image",
	} {
		image, err := ParseImage(name)
		mustHave(t, name, fmt.Sprint(image, err), want)
	}
}

func TestParsePlatform(t *testing.T) {
	for text, want := range map[string]string{
		"": "<nil> <nil>", "linux": "{ linux  [] }", "linux/arm/v7": "{arm linux  [] v7}", "windows/amd64:10.0": "{amd64 windows 10.0 [] }",
		"/arm": "is not os", "linux//v7": "is not os", "a/b/c/d": "is not os",
	} {
		platform, err := ParsePlatform(text)
		mustHave(t, text, fmt.Sprint(platform, err), want)
	}
}

func TestParseNamesWhatWouldLetAnyMachinePass(t *testing.T) {
	const head = "version: v1alpha1\ncompatibilities:\n"
	for text, want := range map[string]string{
		head + "- rules: [{name: a, vars: {b: c}}]\n- tag: d":                            "[spec: compatibilities[1] has no rules] <nil>",
		head + "- rules: [{name: a, matchFeatures: }]":                                   "rules[0] has nothing to match",
		head + "- rules: [{name: a, matchAny: [{matchFeatures: [{feature: a.b}]}, {}]}]": "rules[0] has nothing to match",
		head + "- rules: [{name: a, matchFeatures: [{feature: a.b}]}]":                   "[] <nil>",
		head + "- rules:\n  - {name: a, matchFeature: []}":                               `spec:4: compatibilities[0].rules[0].matchFeature: unknown key`,
		head + "- weight: heavy":                                                         "spec:3: compatibilities[0].weight",
		head:                                                                             "there is nothing under",
		"version: v2\ncompatibilities: [{rules: [{}]}]":                                  `the version is "v2"`,
	} {
		_, doubts, err := Parse("spec", []byte(text))
		mustHave(t, text, fmt.Sprint(doubts, err), want)
	}
}

func TestSelect(t *testing.T) {
	spec := Spec{Sets: []Set{{Heading: Heading{Tag: "a"}}, {}, {Heading: Heading{Tag: "b"}}, {Heading: Heading{Tag: "a"}}}}
	for tags, want := range map[string]string{"": "4 <nil>", "a": "2 <nil>", "b a": "3 <nil>", "b c": `1 no set has the tag "c" (the artifact has: a, b)`} {
		sets, err := spec.Select(strings.Fields(tags))
		mustHave(t, tags, fmt.Sprint(len(sets), " ", err), want)
	}
}

const twoSets = `
version: v1alpha1
compatibilities:
- tag: t
  weight: 2
  rules:
  - {name: kernel, vars: {new: "yes"}, matchFeatures: [{feature: kernel.version, matchName: {op: In, value: [major]}, matchExpressions: {major: {op: Gt, value: [5]}}}]}
- description: d
  rules:
  - {name: later, matchFeatures: [{feature: rule.matched, matchExpressions: {new: {op: Exists}}}]}
  - {name: nic, matchAny: [{matchFeatures: [{feature: pci.device, matchExpressions: {vendor: {op: In, value: [8086]}, class: {op: In, value: [0200]}}}]}]}
  - {name: unread, matchFeatures: [{feature: usb.device, matchExpressions: {a: {op: DoesNotExist}}}]}
`

func check(t *testing.T, text string) []SetResult {
	spec, doubts, err := Parse("spec", []byte(text))
	if err != nil || doubts != nil {
		t.Fatal(doubts, err)
	}
	features := nfd.NewFeatures()
	features.Attributes["kernel.version"] = nfd.NewAttributeFeatures(map[string]string{"major": "6"})
	features.Instances["pci.device"] = nfd.InstanceFeatureSet{Elements: []nfd.InstanceFeature{
		{Attributes: map[string]string{"vendor": "8086", "class": "0300"}}, {Attributes: map[string]string{"vendor": "15b3", "class": "0200"}},
	}}
	return Check(spec.Sets, rules.NewScope([]*nfd.Features{features}, []rules.Gap{{Cause: "usb", Feature: func(name string) bool { return name == "usb.device" }}}))
}

func TestCheck(t *testing.T) {
	var got string
	for _, set := range check(t, twoSets+`
  - {name: broken, vars: {v: "1"}, matchFeatures: [{feature: a.b, matchExpressions: {c: {op: Is}}}]}
  - {name: after, matchFeatures: [{feature: rule.matched, matchExpressions: {v: {op: DoesNotExist}}}]}`) {
		got += fmt.Sprint(set.Compatible, ": ")
		for _, rule := range set.Rules {
			got += fmt.Sprintf("%s %s, ", rule.Name, rule.State)
		}
	}
	if want := "true: kernel match, false: later match, nic no match, unread unknown, broken failed, after unknown, "; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestAsNFD(t *testing.T) {
	// Each expression on the devices holds for one of them, and the rule for none.
	want := strings.Join(strings.Fields(`[{"rules":[{"name":"kernel","isMatch":true,"matchedExpressions":[
	  {"feature":"kernel.version","name":"","expression":{"op":"In","value":["major"]},"matcherType":"matchName","isMatch":true},
	  {"feature":"kernel.version","name":"major","expression":{"op":"Gt","value":["5"]},"matcherType":"matchExpression","isMatch":true}]}],"weight":2,"tag":"t"},
	{"rules":[{"name":"later","isMatch":true,"matchedExpressions":[
	  {"feature":"rule.matched","name":"new","expression":{"op":"Exists"},"matcherType":"matchExpression","isMatch":true}]},
	 {"name":"nic","isMatch":false,"matchedAny":[{"matchedExpressions":[
	  {"feature":"pci.device","name":"class","expression":{"op":"In","value":["0200"]},"matcherType":"matchExpression","isMatch":true},
	  {"feature":"pci.device","name":"vendor","expression":{"op":"In","value":["8086"]},"matcherType":"matchExpression","isMatch":true}]}]},
	 {"name":"unread","isMatch":false,"matchedExpressions":[
	  {"feature":"usb.device","name":"a","expression":{"op":"DoesNotExist"},"matcherType":"matchExpression","isMatch":false}]}],"description":"d"}]`), "")
	if got, err := json.Marshal(AsNFD(check(t, twoSets))); string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func TestStoredCredential(t *testing.T) {
	logins := func(names ...string) string {
		auths := map[string]any{}
		for pair := range slices.Chunk(names, 2) {
			auths[pair[0]] = map[string][]byte{"auth": []byte(pair[1] + ":secret")}
		}
		text, _ := json.Marshal(map[string]any{"auths": auths})
		return string(text)
	}
	root := hosttest.New(t, hosttest.Files{
		"named.json":                   `{"credHelpers": {"helped.example": "not-installed", "docker.example": "not-installed"}}`,
		".docker/config.json":          logins("docker.example", "docker", "https://index.docker.io/v1/", "hub"),
		"run/containers/auth.json":     logins("docker.example", "later", "podman.example", "all", "podman.example/a", "a", "podman.example/b", "b"),
		".config/containers/auth.json": logins("last.example", "last"),
		"other/config.json":            logins("docker.io", "podman's hub"),
	})
	for name, value := range map[string]string{
		"HOME": root, "DOCKER_CONFIG": "", "XDG_RUNTIME_DIR": filepath.Join(root, "run"), "REGISTRY_AUTH_FILE": filepath.Join(root, "named.json"),
	} {
		t.Setenv(name, value)
	}
	expect := func(name, want string) {
		image, _ := ParseImage(name)
		got, err := storedCredential(t.Context(), image)
		mustHave(t, name, fmt.Sprintf("[%s] %v", got.Username, err), want)
	}
	for name, want := range map[string]string{
		"docker.example/x": "[docker] <nil>", "busybox": "[hub] <nil>", "last.example/x": "[last] <nil>", "other.example/x": "[] <nil>",
		"podman.example/a/x": "[a] <nil>", "podman.example/b": "[b] <nil>", "podman.example/ab": "[all] <nil>", "helped.example/x": "named.json cannot be read",
	} {
		expect(name, want)
	}
	t.Setenv("DOCKER_CONFIG", filepath.Join(root, "other"))
	expect("busybox", "[podman's hub]")
}
