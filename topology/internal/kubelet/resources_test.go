package kubelet

import (
	"context"
	"net"
	"testing"

	"google.golang.org/grpc"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"
)

type onePod struct {
	podresources.UnimplementedPodResourcesListerServer
}

func (onePod) GetAllocatableResources(context.Context, *podresources.AllocatableResourcesRequest) (*podresources.AllocatableResourcesResponse, error) {
	return &podresources.AllocatableResourcesResponse{}, nil
}

func (onePod) List(context.Context, *podresources.ListPodResourcesRequest) (*podresources.ListPodResourcesResponse, error) {
	return &podresources.ListPodResourcesResponse{PodResources: []*podresources.PodResources{{Name: "one"}}}, nil
}

func TestOnlyADeadSocketGivesWayToTheRenewedOne(t *testing.T) {
	t.Chdir(t.TempDir()) // A socket's path has to be short.
	listen := func(name string) *net.UnixListener {
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: name})
		if err != nil {
			t.Fatal(err)
		}
		return listener
	}
	dead, renewed, server := listen("dead"), listen("renewed"), grpc.NewServer()
	dead.SetUnlinkOnClose(false)
	_ = dead.Close()
	podresources.RegisterPodResourcesListerServer(server, onePod{})
	go func() { _ = server.Serve(renewed) }()
	defer server.Stop()

	for socket, works := range map[Socket]bool{{"renewed", ""}: true, {"dead", "renewed"}: true, {"dead", ""}: false, {"mistyped", "renewed"}: false} {
		if got, err := socket.Resources(t.Context()); (err == nil && len(got.Pods) == 1) != works {
			t.Errorf("%v: got %v and %v", socket, got.Pods, err)
		}
	}
}
