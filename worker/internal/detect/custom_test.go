package detect_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/internal/hosttest"
	"github.com/holdfast-k8s/holdfast/worker/internal/detect"
	"github.com/holdfast-k8s/holdfast/worker/internal/source/custom"
)

func (h *filesHost) restartWith(labelSources ...string) {
	host, err := hostfs.New(h.root)
	if err != nil {
		h.t.Fatal(err)
	}
	h.Detector = detect.New(host, nil, detect.Options{FeatureSources: []string{"local"}, LabelSources: labelSources, NoPublishFeatures: []string{"local.*"}})
}

func (h *filesHost) writeRules(files hosttest.Files) {
	for name, content := range files {
		hosttest.Write(h.t, h.root, hosttest.Files{custom.Folder[1:] + "/" + name: content})
	}
}

func gives(labels string) string { return "- {name: r, labels: {" + labels + "}}\n" }

func TestWhichFilesOfRulesAreRead(t *testing.T) {
	h := newFilesHost(t, nil)
	h.writeRules(hosttest.Files{
		"a/z": gives("order: 1, nested: 1"), "a.yaml": gives("order: 2"), "a/deep/x": gives("deep: 1"), "a/.x": gives("hidden: 1"),
		"..2030/map": gives("map: 1"), "..2030/unlinked": gives("hidden: 1"), "..data": "-> ..2030", "map": "-> ..data/map", "link": "-> ..2030",
	})
	h.restartWith("custom")
	got := h.expect("order=2 nested=1 map=1", "").Provenance.Labels
	if got["nested"] != "custom.d/a/z/r" || got["map"] != "custom.d/map/r" {
		t.Error(got)
	}
	if dirs := h.Folders(); len(dirs) != 3 || !strings.HasSuffix(dirs[2], "custom.d/a") {
		t.Error(dirs)
	}
}

func TestABrokenFileOfRules(t *testing.T) {
	const negated = "- {name: r, labels: {b: 1}, matchFeatures: [{feature: rule.matched, matchExpressions: {a: {op: DoesNotExist}}}]}"
	for _, content := range []string{"- [", "name: r", hosttest.Broken, strings.Repeat("#", custom.MaxFileSize+1)} {
		h := newFilesHost(t, nil)
		h.writeRules(hosttest.Files{"a": gives("a: 1"), "b": negated, "c": gives("c: 1")})
		h.restartWith("custom")
		h.expect("a=1 c=1", "")
		h.writeRules(hosttest.Files{"a": content})
		h.expect("a=1 c=1", "stale map[custom.d/a:")
		h.expect("a=1 c=1", "stale map[custom.d/a:")
		h.restartWith("custom")
		h.expect("c=1", "unknown map[custom.d/a:")
		h.expect("c=1", "custom.d/b/r:it depends on what is unknown: custom.d/a")
		h.writeRules(hosttest.Files{"a": ""})
		h.expect("b=1 c=1", "")
	}
}

func TestRulesSeeHiddenFeaturesUnlessTheSourceIsOff(t *testing.T) {
	h := newFilesHost(t, hosttest.Files{"gpu": "driver=550"})
	h.writeRules(hosttest.Files{"a": gives("v: '@local.label.driver'") + "- {name: typo, label: {}}"})
	h.restartWith("custom")
	got := h.expect("v=550", "unknown map[custom.d/a/typo:")
	if !slices.Equal(got.Provenance.Uses["custom.d/a/r"], []string{"features.d/gpu"}) || len(got.Warnings) != 1 {
		t.Error(got.Provenance.Uses, got.Warnings)
	}
	h.restartWith("local")
	if got := h.expect("driver=550", ""); got.Provenance.Uses != nil || got.Warnings != nil || len(h.Folders()) != 1 {
		t.Errorf("%+v", got)
	}
}
