package chart

import (
	"errors"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/kube"
	"github.com/holdfast-k8s/holdfast/test/cluster"
	"github.com/holdfast-k8s/holdfast/test/internal/helm"
)

// clientAs returns a client with a token that is bound to a pod, or to none if that is nil.
func clientAs(e *cluster.Env, account string, pod *corev1.Pod) *kube.Client {
	request := &authenticationv1.TokenRequest{}
	if pod != nil {
		request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{Kind: "Pod", Name: pod.Name, UID: pod.UID}
	}
	token, err := e.Client.CoreV1().ServiceAccounts(e.Namespace).CreateToken(e.Ctx, account, request, metav1.CreateOptions{})
	e.Must(err)
	config := rest.CopyConfig(e.Config)
	config.BearerToken = token.Status.Token
	client, err := kube.NewClient(config, "test")
	e.Must(err)
	return client
}

func reportsOfPod(e *cluster.Env, role, node string) *api.NodeFeatureClient {
	return clientOfPod(e, role, node).NodeFeatures(e.Namespace)
}

func clientOfPod(e *cluster.Env, role, node string) (client *kube.Client) {
	e.Eventually("a pod of the "+role, func() error {
		pods, err := e.Client.CoreV1().Pods(e.Namespace).List(e.Ctx, metav1.ListOptions{LabelSelector: "role=" + role})
		e.Must(err)
		for _, pod := range pods.Items {
			if pod.Spec.NodeName == node || node == "" && pod.Spec.NodeName != "" {
				client = clientAs(e, pod.Spec.ServiceAccountName, &pod)
				return nil
			}
		}
		return errors.New("none yet")
	})
	return client
}

func report(name, node string) *nfd.NodeFeature {
	return &nfd.NodeFeature{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{nfd.NodeFeatureObjNodeNameLabel: api.NodeLabelValue(node)}}}
}

func deniedByPolicy(err error) error {
	if err == nil || !strings.Contains(err.Error(), "ValidatingAdmissionPolicy") || strings.Contains(err.Error(), "resulted in error") {
		return errors.Join(errors.New("the policy did not deny it"), err)
	}
	return nil
}

func awaitPolicy(e *cluster.Env, worker *api.NodeFeatureClient) {
	e.Eventually("the policy", func() error {
		_, err := worker.Create(e.Ctx, report("other", "other"), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return deniedByPolicy(err)
	})
}

func TestANodeMayDescribeOnlyItself(t *testing.T) {
	e := shared.Use(t)
	long := strings.Repeat("long.", 15)
	for _, name := range []string{"a", "b", long + "a"} {
		e.CreateNode(name)
	}
	helm.Release{T: t, Env: e, Name: "holdfast"}.Do("install", helm.Chart)
	a, b, longA := reportsOfPod(e, "worker", "a"), reportsOfPod(e, "worker", "b"), reportsOfPod(e, "worker", long+"a")
	awaitPolicy(e, a)
	create := func(as *api.NodeFeatureClient, object *nfd.NodeFeature) error {
		_, err := as.Create(e.Ctx, object, metav1.CreateOptions{})
		return err
	}
	update := func(as *api.NodeFeatureClient, name string, edit func(*nfd.NodeFeature)) error {
		object := e.NodeFeature(name)
		edit(object)
		_, err := as.Update(e.Ctx, object, metav1.UpdateOptions{})
		return err
	}
	addLabel := func(object *nfd.NodeFeature) { object.Spec.Labels = map[string]string{"gpu": "true"} }
	e.Must(errors.Join(create(a, report("a", "a")), create(b, report("b", "b")), create(longA, report(long+"a", long+"a"))))

	for what, err := range map[string]error{
		"a second report of itself":     create(a, report("extra", "a")),
		"a third party's about another": create(a, report("extra", "b")),
		"changing another's":            update(a, "b", addLabel),
		"deleting another's":            a.Delete(e.Ctx, "b", metav1.DeleteOptions{}),
		"pointing its own at another":   update(a, "a", func(o *nfd.NodeFeature) { o.Labels = report("", "b").Labels }),
		"naming no node":                update(a, "a", func(o *nfd.NodeFeature) { o.Labels = nil }),
		"a token without a node":        update(clientAs(e, "holdfast-worker", nil).NodeFeatures(e.Namespace), "a", addLabel),
		"a long name that begins alike": update(longA, long+"a", func(o *nfd.NodeFeature) {
			o.Labels, o.Annotations = report("", long+"b").Labels, map[string]string{api.NodeNameAnnotation: long + "b"}
		}),
	} {
		if err := deniedByPolicy(err); err != nil {
			t.Errorf("%s: %v", what, err)
		}
	}
	e.Must(update(a, "a", addLabel))
	e.Must(a.Delete(e.Ctx, "a", metav1.DeleteOptions{}))
	e.Must(reportsOfPod(e, "gc", "").Delete(e.Ctx, "b", metav1.DeleteOptions{}))
}

func TestThePolicyLetsGCWorkUnderASharedAccount(t *testing.T) {
	e := shared.Use(t)
	e.CreateNode("a")
	notes := helm.Release{T: t, Env: e, Name: "holdfast"}.Do("install", helm.Chart, helm.Values(t, `
master: {serviceAccount: {name: one}}
worker: {serviceAccount: {name: one, create: false}}
gc: {serviceAccount: {name: one, create: false}}`))
	mustSay(t, notes, "can delete any report", "can patch any Node")
	awaitPolicy(e, reportsOfPod(e, "worker", "a"))
	e.Apply("apiVersion: nfd.k8s-sigs.io/v1alpha1\nkind: NodeFeature\nmetadata: {name: departed}\nspec: {}")
	e.Must(reportsOfPod(e, "gc", "").Delete(e.Ctx, "departed", metav1.DeleteOptions{}))
}

func TestThePolicyIsOnWhereTheClusterHasIt(t *testing.T) {
	release := helm.Release{T: t, Env: shared.Use(t), Name: "holdfast"}
	for args, want := range map[string]bool{
		"--kube-version=1.29.9": false, "--kube-version=1.30.2-eks-1": true, "--set=admissionPolicy.enable=false": false,
	} {
		if got := render(release, helm.Chart, args).has("ValidatingAdmissionPolicy/holdfast-worker." + release.Env.Namespace); got != want {
			t.Errorf("with %s the policy is there: %t", args, got)
		}
	}
}
