package detect_test

import (
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/internal/hostfs"
	"github.com/holdfast-k8s/holdfast/internal/hosttest"
	"github.com/holdfast-k8s/holdfast/worker/internal/detect"
	"github.com/holdfast-k8s/holdfast/worker/internal/detecttest"
	"github.com/holdfast-k8s/holdfast/worker/internal/source"
)

// scripted is a feature with the label x. Its state is "absent", "fault", "panic" or the label's value.
func scripted(name string, state func() string) source.Feature {
	return source.Feature{Name: name, Labels: source.LabelAttributes(name+".", "x"), Read: func(hostfs.FS) (source.Value, error) {
		switch value := state(); value {
		case "absent":
			return source.Value{}, nil
		case "fault":
			return source.Value{Attributes: map[string]string{"x": "partial"}}, errors.New("I/O error")
		case "panic":
			panic("bug")
		default:
			return source.Value{Attributes: map[string]string{"x": value}}, nil
		}
	}}
}

func always(value string) func() string { return func() string { return value } }

func detector(options detect.Options, features ...source.Feature) *detect.Detector {
	options.FeatureSources, options.LabelSources = []string{"s"}, []string{"s"}
	return detect.New(hostfs.FS{}, []source.Source{{Name: "s", Features: features}}, options)
}

func TestOnlyAbsenceRemovesALabel(t *testing.T) {
	random, ctx := rand.New(rand.NewPCG(1, 2)), klog.NewContext(t.Context(), klog.Logger{})
	var state, lastGood string
	features := []source.Feature{scripted("a", func() string { return state }), scripted("b", always("fine"))}
	d := detector(detect.Options{}, features...)
	for step := range 500 {
		state = []string{"1", "2", "absent", "fault", "panic"}[random.IntN(5)]
		failing := state == "fault" || state == "panic"
		if !failing {
			lastGood = strings.TrimPrefix(state, "absent")
		}
		got := d.Pass(ctx)
		_, stale := got.Provenance.Stale["s.a"]
		_, unknown := got.Provenance.Unknown["s.a"]
		labels := detecttest.Labels(got)
		if labels["s-a.x"] != lastGood || labels["s-b.x"] != "fine" || len(got.Provenance.Labels) != len(labels) ||
			stale != (failing && lastGood != "") || unknown != (failing && lastGood == "") {
			t.Fatalf("step %d, %s after %q: %+v", step, state, lastGood, got)
		}
		if random.IntN(4) == 0 { // The worker restarts.
			d = detector(detect.Options{}, features...)
			d.Seed(&got.Spec, got.Provenance)
		}
	}
}

func TestAFeatureFixedAtBootIsNeverLost(t *testing.T) {
	for _, unpublished := range [][]string{nil, {"s.a"}} {
		state := "1"
		feature := scripted("a", func() string { return state })
		feature.FixedAtBoot = true
		options := detect.Options{NoPublishFeatures: unpublished}
		got := detector(options, feature).Pass(t.Context())
		state = "absent"
		for restart := range 2 {
			d := detector(options, feature)
			d.Seed(&got.Spec, got.Provenance)
			got = d.Pass(t.Context())
			if kept := detecttest.Labels(got)["s-a.x"] == "1"; detecttest.Faults(got)["s.a"] == "" || kept != (unpublished == nil) {
				t.Errorf("unpublished %v, restart %d: %+v", unpublished, restart, got)
			}
		}
	}
}

func TestAHangCostsOneFeatureAndFewThreads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hang atomic.Bool
		var hanging atomic.Int32
		release := make(chan struct{})
		defer close(release)
		d := detector(detect.Options{}, scripted("b", always("fine")), scripted("a", func() string {
			if hang.Load() {
				hanging.Add(1)
				<-release
			}
			return "1"
		}))
		before := d.Pass(t.Context())
		hang.Store(true)
		for range 100 {
			got := d.Pass(t.Context())
			if !cmp.Equal(before.Spec, got.Spec) || !maps.Equal(got.Provenance.Stale, map[string]string{"s.a": "reading did not finish within 5s"}) {
				t.Fatalf("%+v", got)
			}
		}
		if n := hanging.Load(); n > 8 {
			t.Errorf("%d reads hang", n)
		}
		hang.Store(false)
		for passes := 0; len(d.Pass(t.Context()).Provenance.Stale) > 0; passes++ {
			if passes > 100 {
				t.Fatal("the feature does not recover")
			}
		}
	})
}

func TestProblemsAreLoggedOnce(t *testing.T) {
	var log strings.Builder
	ctx := klog.NewContext(t.Context(), textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(&log))))
	d := detector(detect.Options{}, scripted("a", always("fault")), scripted("b", always("absent")), scripted("c", always("a b")))
	d.Pass(ctx)
	got := d.Pass(ctx)
	if strings.Count(log.String(), "\n") != 2 || !strings.Contains(log.String(), "I/O error") {
		t.Errorf("log:\n%s", &log)
	}
	if reason := got.Dropped[nfd.FeatureLabelNs+"/s-c.x"]; !strings.HasPrefix(reason, `s.c: invalid value "a b"`) || len(got.Spec.Labels) > 0 {
		t.Errorf("%+v", got)
	}
}

func TestSpecSurvivesJSON(t *testing.T) {
	got := detector(detect.Options{}, source.Feature{Name: "a", Read: func(hostfs.FS) (source.Value, error) {
		return source.Value{
			Flags: map[string]nfd.Nil{"\xff": {}}, Attributes: map[string]string{"a": "b\xfe"},
			Instances: []nfd.InstanceFeature{{}, {Attributes: map[string]string{"a": "\xc3"}}},
		}, nil
	}}).Pass(t.Context())
	text, _ := json.Marshal(got.Spec)
	var back nfd.NodeFeatureSpec
	if err := json.Unmarshal(text, &back); err != nil || strings.Contains(string(text), "null") || !cmp.Equal(got.Spec, back) {
		t.Errorf("%s: %v", text, err)
	}
}

func TestSourceLists(t *testing.T) {
	host, err := hostfs.New(hosttest.New(t, nil))
	if err != nil {
		t.Fatal(err)
	}
	features := []source.Feature{scripted("f", always("1"))}
	sources := []source.Source{{Name: "cpu", Features: features}, {Name: "kernel", Features: features}}
	for _, test := range []struct{ features, labels, want, warning string }{
		{"all", "all", "cpu.f kernel.f local.feature local.label cpu-f.x kernel-f.x", ""},
		{"all -cpu -local", "all", "kernel.f kernel-f.x", ""},
		{"-cpu all -local", "cpu", "cpu.f kernel.f cpu-f.x", ""},
		{"cpu kernal", "", "cpu.f", `core.featureSources: unknown source "kernal" is ignored; did you mean "kernel"?`},
	} {
		options := detect.Options{FeatureSources: strings.Fields(test.features), LabelSources: strings.Fields(test.labels)}
		got := detect.New(host, sources, options).Pass(t.Context())
		names := append(slices.Sorted(maps.Keys(got.Spec.Features.Attributes)), slices.Sorted(maps.Keys(detecttest.Labels(got)))...)
		if strings.Join(names, " ") != test.want || strings.Join(got.Warnings, "") != test.warning {
			t.Errorf("%+v: got %v, %v", test, names, got.Warnings)
		}
	}
}

func TestBoot(t *testing.T) {
	root := hosttest.New(t, nil)
	d := detecttest.Detector(t, root, source.Source{})
	if id, began := d.Boot(); id != "" || !began.IsZero() {
		t.Errorf("a bare host gives %q, %v", id, began)
	}
	hosttest.Write(t, root, hosttest.Files{
		"proc/sys/kernel/random/boot_id": "abc\n", "proc/stat": "intr" + strings.Repeat(" 0", 9000) + "\nbtime 1700000000\n",
	})
	if id, began := d.Boot(); id != "abc" || !began.Equal(time.Unix(1700000000, 0)) {
		t.Errorf("got %q, %v", id, began)
	}
}
