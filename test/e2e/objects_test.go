package e2e

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const (
	trackedLabels = "nfd.node.kubernetes.io/feature-labels"
	holds         = "nfd.node.kubernetes.io/holds"
	origins       = "nfd.node.kubernetes.io/origins"
)

type labels = map[string]string

func startMaster(e *cluster.Env, as *cluster.Identity, args ...string) *cluster.Daemon {
	return e.Start(cluster.Command{Args: append([]string{"master"}, args...), As: as}).WaitReady()
}

func ownClient(e *cluster.Env) *kube.Client {
	client, err := kube.NewClient(e.Config, "test")
	e.Must(err)
	return client
}

// report creates or updates a NodeFeature in the test's namespace. One named after its node is the worker's.
func report(e *cluster.Env, name, node string, spec labels, edits ...func(*nfd.NodeFeature)) {
	object := &nfd.NodeFeature{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels{nfd.NodeFeatureObjNodeNameLabel: api.NodeLabelValue(node)}},
		Spec:       nfd.NodeFeatureSpec{Features: *nfd.NewFeatures(), Labels: labels{}},
	}
	if spec != nil {
		object.Spec.Labels = spec
	}
	for _, edit := range edits {
		edit(object)
	}
	reports := ownClient(e).NodeFeatures(e.Namespace)
	e.Must(retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		existing := e.NodeFeature(name)
		if existing == nil {
			_, err = reports.Create(e.Ctx, object, metav1.CreateOptions{})
			return err
		}
		object.ResourceVersion = existing.ResourceVersion
		_, err = reports.Update(e.Ctx, object, metav1.UpdateOptions{})
		return err
	}))
}

// waitForReport waits for the report of node a.
func waitForReport(e *cluster.Env, what string, check func(*nfd.NodeFeature) error) (found *nfd.NodeFeature) {
	e.Eventually(what, func() error {
		if found = e.NodeFeature("a"); found == nil {
			return errors.New("there is no NodeFeature")
		}
		return check(found)
	})
	return found
}

func anyReport(*nfd.NodeFeature) error { return nil }

func has(values labels) cluster.Condition { return cluster.Values{Labels: values}.Check }

func heldFor(reason string) cluster.Condition {
	return func(node *corev1.Node) error {
		if node == nil || !strings.Contains(node.Annotations[holds], reason) {
			return fmt.Errorf("nothing is held for %s", reason)
		}
		return nil
	}
}

func all(conditions ...cluster.Condition) cluster.Condition {
	return func(node *corev1.Node) error {
		for _, condition := range conditions {
			if err := condition(node); err != nil {
				return err
			}
		}
		return nil
	}
}

// waitForMetric waits until the series of a metric that have the labels add up to at least a value.
func waitForMetric(e *cluster.Env, daemon *cluster.Daemon, least float64, name string, labels ...string) {
	e.Eventually(name, func() error {
		if got, found := daemon.Metrics().Sum(name, labels...); !found || got < least {
			return fmt.Errorf("it is %v, want %v", got, least)
		}
		return nil
	})
}

func waitUntilUnready(e *cluster.Env, daemon *cluster.Daemon, because string) {
	e.Eventually("/readyz names "+because, func() error {
		body, err := daemon.Get("/readyz")
		if err == nil || !strings.Contains(body+err.Error(), because) {
			return errors.Join(fmt.Errorf("it says %q", body), err)
		}
		return nil
	})
}

func waitForEvent(e *cluster.Env, object, reason string) (found []corev1.Event) {
	e.Eventually("the Event "+reason, func() error {
		if found = eventsOn(e, object, reason); len(found) == 0 {
			return errors.New("there is none")
		}
		return nil
	})
	return found
}

// eventsOn takes the UID of an object, since Events outlive the tests that cause them.
func eventsOn(e *cluster.Env, uid, reason string) []corev1.Event {
	list, err := e.Client.CoreV1().Events("").List(e.Ctx, metav1.ListOptions{FieldSelector: "involvedObject.uid=" + uid + ",reason=" + reason})
	e.Must(err)
	return list.Items
}
