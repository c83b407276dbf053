// Package kubelet asks a node's kubelet what it has handed out, and under which policy.
package kubelet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"
)

const (
	timeout   = 10 * time.Second
	maxAnswer = 16 << 20
)

// Resources is what the pod-resources API reports. Pods are listed with only what is theirs alone.
type Resources struct {
	Allocatable *podresources.AllocatableResourcesResponse
	Pods        []*podresources.PodResources
}

// Socket says where the pod-resources API is.
type Socket struct {
	Path string
	// Renewed, if set, is tried when nothing listens at Path. A pod that mounts the socket itself,
	// rather than its folder, keeps the dead one when the kubelet restarts.
	Renewed string
}

// Resources makes a new connection each time, so that it never has one to a kubelet that has gone.
func (s Socket) Resources(ctx context.Context) (Resources, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	connection, err := grpc.NewClient("passthrough:///kubelet", grpc.WithContextDialer(s.dial),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxAnswer)))
	if err != nil {
		return Resources{}, err
	}
	defer connection.Close()
	client := podresources.NewPodResourcesListerClient(connection)
	allocatable, err := client.GetAllocatableResources(ctx, &podresources.AllocatableResourcesRequest{})
	if err != nil {
		return Resources{}, fmt.Errorf("asking the kubelet at %s (-podresources-socket) what is allocatable: %w", s.Path, err)
	}
	pods, err := client.List(ctx, &podresources.ListPodResourcesRequest{})
	if err != nil {
		return Resources{}, fmt.Errorf("asking the kubelet at %s for its pods: %w", s.Path, err)
	}
	return Resources{allocatable, pods.GetPodResources()}, nil
}

func (s Socket) dial(ctx context.Context, _ string) (net.Conn, error) {
	var dialer net.Dialer
	connection, err := dialer.DialContext(ctx, "unix", s.Path)
	if errors.Is(err, syscall.ECONNREFUSED) && s.Renewed != "" {
		if renewed, err := dialer.DialContext(ctx, "unix", s.Renewed); err == nil {
			return renewed, nil
		}
	}
	return connection, err
}
