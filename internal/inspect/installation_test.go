package inspect

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestOnlyKnownVariablesAreExpanded(t *testing.T) {
	_, args, _ := ContainerOf(&corev1.PodSpec{Containers: []corev1.Container{{
		Command: []string{"nfd-master", "-v=$(LEVEL)", "-instance=$(NAMESPACE)"},
		Env:     []corev1.EnvVar{{Name: "LEVEL", Value: "2"}, {Name: "NAMESPACE", ValueFrom: &corev1.EnvVarSource{}}},
	}}}, "master")
	if want := []string{"-v=2", "-instance=$(NAMESPACE)"}; !slices.Equal(args, want) {
		t.Errorf("got %v, want %v", args, want)
	}
}
