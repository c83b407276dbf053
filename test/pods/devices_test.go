package pods

import (
	"context"
	"fmt"
	"net"
	"path"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	plugin "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

const (
	placedDevice = "example.org/placed"
	hiddenDevice = "example.org/hidden"
	// lostDevice names a NUMA node that no machine has.
	lostDevice = "example.org/lost"
)

// devicePlugin offers two devices on one NUMA node.
type devicePlugin struct {
	plugin.UnimplementedDevicePluginServer
	node int64
}

func (devicePlugin) GetDevicePluginOptions(context.Context, *plugin.Empty) (*plugin.DevicePluginOptions, error) {
	return &plugin.DevicePluginOptions{}, nil
}

func (devicePlugin) Allocate(context.Context, *plugin.AllocateRequest) (*plugin.AllocateResponse, error) {
	return &plugin.AllocateResponse{ContainerResponses: []*plugin.ContainerAllocateResponse{{}}}, nil
}

func (p devicePlugin) ListAndWatch(_ *plugin.Empty, stream plugin.DevicePlugin_ListAndWatchServer) error {
	var list plugin.ListAndWatchResponse
	for i := range 2 {
		list.Devices = append(list.Devices, &plugin.Device{
			ID: fmt.Sprint(i), Health: plugin.Healthy, Topology: &plugin.TopologyInfo{Nodes: []*plugin.NUMANode{{ID: p.node}}},
		})
	}
	if err := stream.Send(&list); err != nil {
		return err
	}
	<-stream.Context().Done()
	return nil
}

// plugDevices offers the devices to the real kubelet until the test ends.
func plugDevices(t *testing.T, e *cluster.Env) {
	kubelet, err := grpc.NewClient("unix://"+plugin.KubeletSocket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	e.Must(err)
	defer kubelet.Close()
	for name, node := range map[string]int64{placedDevice: 0, hiddenDevice: 0, lostDevice: 63} {
		listener, err := net.Listen("unix", plugin.DevicePluginPath+path.Base(name))
		e.Must(err)
		server := grpc.NewServer()
		plugin.RegisterDevicePluginServer(server, devicePlugin{node: node})
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(server.Stop)
		_, err = plugin.NewRegistrationClient(kubelet).Register(e.Ctx, &plugin.RegisterRequest{Version: plugin.Version, Endpoint: path.Base(name), ResourceName: name})
		e.Must(err)
	}
}
