// Package inspect answers questions about a live cluster, and about what a change would do to it.
// Its answers come from the master's planner. Only Release writes.
package inspect

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
	"github.com/holdfast-k8s/holdfast/internal/kube"
)

const pageSize = 500

// Installation is a master and its workers.
type Installation struct {
	Namespace string
	// Master and Worker are empty, and Deployment and DaemonSet nil, for a program that runs in some other way or not at all.
	Master, Worker Program
	Deployment     *appsv1.Deployment
	DaemonSet      *appsv1.DaemonSet
}

// Program is how a daemon is started.
type Program struct {
	Args []string
	// Files has those that come from ConfigMaps, by their paths in the container.
	Files map[string]File
}

// File is a config file, with a name for it that people can follow.
type File struct {
	Origin string
	Text   []byte
}

// Search says where to look for an installation.
type Search struct {
	// Namespace, if set, is the only place. Fallback is tried where the whole cluster may not be searched.
	Namespace, Fallback string
}

// Find finds the installation from its master's Deployment, or else from its workers' reports.
func Find(ctx context.Context, client *kube.Client, search Search) (*Installation, error) {
	masters, err := findWorkloads(ctx, client.Deployments(search.Namespace), "master", deploymentPod)
	if apierrors.IsForbidden(err) && search.Namespace == "" {
		masters, err = findWorkloads(ctx, client.Deployments(search.Fallback), "master", deploymentPod)
	}
	if err != nil {
		return nil, fmt.Errorf("looking for the master: %w", err)
	}
	in := &Installation{Namespace: search.Namespace}
	switch {
	case len(masters) > 1:
		var names []string
		for _, master := range masters {
			names = append(names, master.Namespace+"/"+master.Name)
		}
		return nil, fmt.Errorf("there are several masters (%s): choose a namespace with -n", strings.Join(names, ", "))
	case len(masters) == 1:
		in.Namespace, in.Deployment = masters[0].Namespace, masters[0]
		in.Master, err = readProgram(ctx, client, in.Namespace, deploymentPod(in.Deployment), "master")
	case in.Namespace == "":
		in.Namespace, err = namespaceOfReports(ctx, client, "", search.Fallback)
	default:
		err = checkNamespace(ctx, client, in.Namespace)
	}
	if err != nil {
		return nil, err
	}
	return in, in.findWorker(ctx, client)
}

func (in *Installation) findWorker(ctx context.Context, client *kube.Client) error {
	workers, err := findWorkloads(ctx, client.DaemonSets(in.Namespace), "worker", daemonSetPod)
	if err != nil {
		return fmt.Errorf("looking for the workers: %w", err)
	}
	if len(workers) > 0 {
		in.DaemonSet = workers[0]
		in.Worker, err = readProgram(ctx, client, in.Namespace, daemonSetPod(in.DaemonSet), "worker")
	}
	return err
}

func deploymentPod(d *appsv1.Deployment) *corev1.PodSpec { return &d.Spec.Template.Spec }
func daemonSetPod(d *appsv1.DaemonSet) *corev1.PodSpec   { return &d.Spec.Template.Spec }

// findWorkloads tries the label of the charts first, since a list of all workloads can be long.
func findWorkloads[W any, L kube.List](ctx context.Context, client kube.Lister[L], role string, podOf func(W) *corev1.PodSpec) (found []W, err error) {
	for _, selector := range []string{"role=" + role, ""} {
		err = kube.Each(ctx, client, metav1.ListOptions{LabelSelector: selector, Limit: pageSize}, func(workload W) {
			if _, _, runs := ContainerOf(podOf(workload), role); runs {
				found = append(found, workload)
			}
		})
		if err != nil || found != nil {
			break
		}
	}
	return found, err
}

// ContainerOf returns the container of a pod that runs "master" or "worker", and its arguments.
// Variables whose values are not in the spec stay as they are written, and so cannot pass for an empty setting.
func ContainerOf(pod *corev1.PodSpec, role string) (container corev1.Container, args []string, found bool) {
	for _, container := range pod.Containers {
		if runs, args := kube.ProgramOf(container); runs == role {
			for i := range args {
				for _, variable := range container.Env {
					if variable.ValueFrom == nil {
						args[i] = strings.ReplaceAll(args[i], "$("+variable.Name+")", variable.Value)
					}
				}
			}
			return container, args, true
		}
	}
	return corev1.Container{}, nil, false
}

func readProgram(ctx context.Context, client *kube.Client, namespace string, pod *corev1.PodSpec, role string) (Program, error) {
	container, args, _ := ContainerOf(pod, role)
	program := Program{Args: args, Files: map[string]File{}}
	for _, mount := range container.VolumeMounts {
		i := slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name && v.ConfigMap != nil })
		if i < 0 {
			continue
		}
		source := pod.Volumes[i].ConfigMap
		configMap, err := client.ConfigMaps(namespace).Get(ctx, source.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return Program{}, fmt.Errorf("reading the %s's config: %w", role, err)
		}
		for key, text := range configMap.Data {
			program.Files[mountedAt(mount, source, key)] = File{"configmap/" + source.Name + " " + key, []byte(text)}
		}
	}
	return program, nil
}

// mountedAt returns "" for a key that is not mounted.
func mountedAt(mount corev1.VolumeMount, source *corev1.ConfigMapVolumeSource, key string) string {
	name := key
	if len(source.Items) > 0 {
		i := slices.IndexFunc(source.Items, func(item corev1.KeyToPath) bool { return item.Key == key })
		if i < 0 {
			return ""
		}
		name = source.Items[i].Path
	}
	switch mount.SubPath {
	case "":
		return path.Join(mount.MountPath, name)
	case name:
		return path.Clean(mount.MountPath)
	}
	return ""
}

// checkNamespace catches -n with the namespace of a workload, in which every plan would find nothing to change.
func checkNamespace(ctx context.Context, client *kube.Client, namespace string) error {
	found, err := namespaceOfReports(ctx, client, namespace, "")
	if err == nil && found == "" {
		found, err = namespaceOfReports(ctx, client, "", namespace)
	}
	if err == nil && found != namespace {
		return fmt.Errorf("the namespace %s has no master and no worker's report; they are in %s, so leave out -n", namespace, found)
	}
	return err
}

// namespaceOfReports returns the namespace of the first worker's report in a namespace, or in all.
func namespaceOfReports(ctx context.Context, client *kube.Client, namespace, fallback string) (string, error) {
	page, err := client.Metadata.Resource(kube.NFDResource(api.NodeFeatures)).Namespace(namespace).List(ctx, metav1.ListOptions{Limit: pageSize})
	if apierrors.IsNotFound(err) {
		return fallback, nil
	} else if err != nil {
		return "", fmt.Errorf("looking for reports: %w", err)
	}
	for _, report := range page.Items {
		if report.Annotations[nfd.WorkerVersionAnnotation] != "" {
			return report.Namespace, nil
		}
	}
	return fallback, nil
}
