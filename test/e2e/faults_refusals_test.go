package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

func withoutRight(rights cluster.Rights, verb, resource string) cluster.Rights {
	for _, rules := range [][]rbacv1.PolicyRule{rights.Cluster, rights.Namespaced} {
		for i, rule := range rules {
			if rule.Resources[0] == resource {
				// A rule must keep some verb.
				rules[i].Verbs = append(slices.DeleteFunc(rule.Verbs, func(v string) bool { return v == verb }), "none")
			}
		}
	}
	return rights
}

func TestFaultTheRightToWatchIsWithdrawn(t *testing.T) {
	r := newFaultRig(t, zeroGraces...).start()
	verify := r.guard(cluster.LacksAnnotation(holds))
	for _, resource := range []string{"nodefeatures", "nodefeaturerules"} {
		var attempts strikes
		r.masterID.SetRights(withoutRight(masterRights(), "watch", resource))
		r.masterProxy.Inject(attempts.on(func(r *http.Request) bool { return readsInputs(r) && resumesWatch(r) }, passOn))
		r.masterProxy.DropWatches()
		waitUntilUnready(r.Env, r.master, fmt.Sprintf("cannot watch resource %q", resource))
		logged := len(r.master.Log())
		r.change()
		attempts.await(r.Env, attempts.Load()+2)
		if since := r.master.Log()[logged:]; strings.Contains(since, "Watching again") {
			t.Errorf("a list passed for a watch, so /readyz flaps:\n%s", since)
		}
		r.masterID.SetRights(masterRights())
		r.converge()
		verify()
	}
}

func TestFaultTheRightToWriteIsWithdrawn(t *testing.T) {
	r := newFaultRig(t, zeroGraces...).start()
	verify := r.guard(cluster.LacksAnnotation(holds))
	for _, withdrawn := range []struct {
		from           *cluster.Identity
		daemon         *cluster.Daemon
		rights         func() cluster.Rights
		verb, resource string
	}{
		{r.masterID, r.master, func() cluster.Rights { return masterRights() }, "patch", "nodes"},
		{r.masterID, r.master, func() cluster.Rights { return masterRights() }, "patch", "nodes/status"},
		{r.workerID, r.worker, workerRights, "update", "nodefeatures"},
	} {
		withdrawn.from.SetRights(withoutRight(withdrawn.rights(), withdrawn.verb, withdrawn.resource))
		r.change()
		waitUntilUnready(r.Env, withdrawn.daemon, fmt.Sprintf("cannot %s resource %q", withdrawn.verb, withdrawn.resource))
		withdrawn.from.SetRights(withdrawn.rights())
		r.converge()
		verify()
	}
}

func TestFaultARightComesBackWithNothingLeftToWrite(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a")
	rights := e.NewIdentity("master", masterRights())
	daemon := startMaster(e, rights)
	report(e, "a", "a", labels{"step": "1"})
	e.RecordNode("a").WaitFor("labels", cluster.HasLabel(prefix+"step"))

	rights.SetRights(withoutRight(masterRights(), "patch", "nodes"))
	report(e, "a", "a", labels{"step": "2"})
	waitUntilUnready(e, daemon, `cannot patch resource "nodes"`)
	report(e, "a", "a", labels{"step": "1"})
	waitForExactly(e, daemon, 0, "holdfast_master_failing_nodes")
	rights.SetRights(masterRights())
	daemon.WaitReady()
}

func TestFaultTheRightToReadCRDsIsWithdrawn(t *testing.T) {
	r := newFaultRig(t, zeroGraces...).start()
	remove, gone := r.addPassing()
	verify, verifyHeld := r.guard(), r.guard(cluster.HasLabel("example.com/passing"), cluster.HasLabel("example.com/visitor"))
	r.masterID.SetRights(masterRights("customresourcedefinitions"))
	remove()
	r.master.WaitForLog("cannot get resource")
	// Only deadlines wait, so the master is ready.
	r.change()
	r.await("the change", all(r.alternating[r.step%2].Check, heldFor("RuleDeleted"), heldFor("NodeFeatureDeleted")))
	r.master.WaitReady()
	verifyHeld()

	r.masterID.SetRights(masterRights())
	r.await("the deadlines to pass", gone)
	r.converge()
	verify()
}

func waitForExactly(e *cluster.Env, daemon *cluster.Daemon, want float64, name string, labels ...string) {
	e.Eventually(name, func() error {
		if got, found := daemon.Metrics().Sum(name, labels...); !found || got != want {
			return fmt.Errorf("it is %v, want %v", got, want)
		}
		return nil
	})
}

// rejectByWebhook has an admission webhook reject every write to one Node, until lift is called.
func rejectByWebhook(t *testing.T, e *cluster.Env, node string) (lift func()) {
	var lifted atomic.Bool
	server := e.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: lifted.Load() || review.Request.Name != node}
		if !review.Response.Allowed {
			review.Response.Result = &metav1.Status{Code: http.StatusForbidden, Message: "this node is frozen"}
		}
		_ = json.NewEncoder(w).Encode(review) // The API server reports a broken reply.
	}))
	webhooks := e.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	_, err := webhooks.Create(e.Ctx, &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: e.Namespace},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name: "freeze.example.com", ClientConfig: registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: e.Config.CAData},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Update},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"nodes", "nodes/status"}},
			}},
			// The API server may go on calling it for a moment after the test.
			FailurePolicy: new(registrationv1.Ignore),
			SideEffects:   new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		}},
	}, metav1.CreateOptions{})
	e.Must(err)
	t.Cleanup(func() { e.Must(webhooks.Delete(context.WithoutCancel(e.Ctx), e.Namespace, metav1.DeleteOptions{})) })
	e.Eventually("the webhook to be in force", func() error {
		_, err := e.Client.CoreV1().Nodes().Patch(e.Ctx, node, types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil {
			return errors.New("a write passed")
		}
		return nil
	})
	return func() { lifted.Store(true) }
}

func TestFaultAWebhookRejectsOneNode(t *testing.T) {
	r := newFaultRig(t, append([]string{"-nfd-api-parallelism=1"}, zeroGraces...)...).start()
	verify := r.guard(cluster.LacksAnnotation(holds))
	r.CreateNode("b")
	lift := rejectByWebhook(t, r.Env, "a")
	r.change()
	waitForMetric(r.Env, r.master, 3, "nfd_master_node_update_failures_total")
	if _, err := r.master.Get("/readyz"); err != nil {
		t.Errorf("one node makes the master unready: %v", err)
	}
	report(r.Env, "b", "b", labels{"other": "1"})
	r.RecordNode("b").WaitFor("the other node's label", cluster.HasLabel(prefix+"other"))
	waitForExactly(r.Env, r.master, 1, "holdfast_master_failing_nodes")
	events := waitForEvent(r.Env, string(r.Node("a").UID), "UpdateFailed")
	if event := events[0]; len(events) != 1 || event.Count != 1 || event.Type != corev1.EventTypeWarning || !strings.Contains(event.Message, "frozen") {
		t.Errorf("want one warning with the webhook's message, got %v", events)
	}

	lift()
	r.converge()
	waitForExactly(r.Env, r.master, 0, "holdfast_master_failing_nodes")
	verify()
}
