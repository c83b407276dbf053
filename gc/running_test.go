package gc

import (
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-k8s/holdfast/internal/kube"
)

func TestWhichPodsWouldUndoACleanup(t *testing.T) {
	for _, test := range []struct {
		image, command, args string
		scope                Scope
		want                 string
	}{
		{command: "nfd-master", want: "master"},
		{command: "/usr/bin/nfd-worker", want: "worker"},
		{command: "/holdfast", args: "worker -v=2", want: "worker"},
		{args: "holdfast master", want: "master"},
		{image: "example.com/holdfast:1", args: "master", want: "master"},
		{image: "spark", args: "master"},
		{command: "locust worker"},
		{command: "holdfast"},
		{command: "holdfast gc"},
		{},
		{command: "nfd-master -prune"},
		{command: "nfd-master -instance=blue"},
		{command: "nfd-master", scope: Scope{Instance: "blue"}},
		{command: "nfd-master --instance blue", scope: Scope{Instance: "blue"}, want: "master"},
		{command: "nfd-master -instance=$(NAME)", scope: Scope{Instance: "blue"}, want: "master"},
		{command: "nfd-master", scope: Scope{Node: "there"}, want: "master"},
		{command: "nfd-worker", scope: Scope{Node: "there"}},
		{command: "nfd-worker", scope: Scope{Node: "here"}, want: "worker"},
		{command: "nfd-worker", scope: Scope{Instance: "blue"}},
	} {
		pod := &corev1.Pod{Spec: corev1.PodSpec{NodeName: "here", Containers: []corev1.Container{
			{Image: test.image, Command: strings.Fields(test.command), Args: strings.Fields(test.args)},
		}}}
		if got := test.scope.undoneBy(pod); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func TestIsHeld(t *testing.T) {
	lease := coordinationv1.LeaseSpec{HolderIdentity: new("a"), LeaseDurationSeconds: new(int32(15)), RenewTime: &metav1.MicroTime{Time: at(0)}}
	if !kube.IsHeld(lease, at(14)) || kube.IsHeld(lease, at(16)) {
		t.Error("a Lease is not held for exactly its duration")
	}
	lease.HolderIdentity = new("")
	if kube.IsHeld(lease, at(1)) || kube.IsHeld(coordinationv1.LeaseSpec{}, at(1)) {
		t.Error("a released or empty Lease counts as held")
	}
}
