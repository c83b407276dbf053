package network

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/holdfast-k8s/holdfast/internal/hosttest"
	"github.com/holdfast-k8s/holdfast/worker/internal/detecttest"
)

type (
	files = hosttest.Files
	set   = map[string]string
)

const net = "sys/class/net/"

func TestDevicesAndLabels(t *testing.T) {
	got := detecttest.Detector(t, hosttest.New(t, files{
		net + "bonding_masters": "bond0", net + "lo/mtu": "65536\n",
		net + "eth0/operstate": "up\n", net + "eth0/speed": "-1\n", net + "eth0/mtu": "9000\n", net + "eth0/device": "-> ../../../devices/nic",
		"sys/devices/nic/sriov_totalvfs": "8\n", "sys/devices/nic/sriov_numvfs": "0\n",
		"sys/class/infiniband/efa_0/node_type": "7: unspecified\n", "sys/class/infiniband/scif0/": "",
	}), New(DefaultConfig())).Pass(t.Context())
	physical := set{"name": "eth0", "operstate": "up", "speed": "-1", "mtu": "9000", "sriov_totalvfs": "8", "sriov_numvfs": "0"}
	if diff := cmp.Diff([]set{physical}, detecttest.Instances(got, "network.device")) +
		cmp.Diff([]set{{"name": "lo", "mtu": "65536"}}, detecttest.Instances(got, "network.virtual")) +
		cmp.Diff([]set{{"name": "efa_0", "node_type": "7: unspecified"}, {"name": "scif0"}}, detecttest.Instances(got, "network.rdma")) +
		cmp.Diff(set{"network-sriov.capable": "true"}, detecttest.Labels(got)); diff != "" {
		t.Error(detecttest.Faults(got), diff)
	}
}

func TestWhichInterfacesAreReported(t *testing.T) {
	host := files{}
	for name, differences := range map[string]files{
		"lo": {"type": "772"}, "dummy0": {}, "eth0": {"device/": ""}, "tunl0": {"type": "768", "iflink": "0"},
		"eth0.7": {"uevent": "DEVTYPE=vlan", "iflink": "2"}, "bond0": {"uevent": "DEVTYPE=bond", "speed": "10000"},
		"lxcbr0": {"uevent": "DEVTYPE=bridge"}, "flannel.1": {"uevent": "DEVTYPE=vxlan"}, "gretap0": {"iflink": "0"},
		"macvlan0": {"iflink": "2", "lower_eth0": "-> ../eth0"}, "tun0": {"type": "65534", "tun_flags": "0x1001"},

		"cali1": {"iflink": "3"}, "any-name": {"iflink": "3"}, "same-index": {"speed": "10000"}, "no-peer-yet": {"iflink": "0"},
		"vnet0": {"tun_flags": "0x5002"}, "bwp1": {}, "ifb0": {}, "vlan.eth.1": {"uevent": "DEVTYPE=vlan"}, "eth0v1": {"device/physfn/": ""},
	} {
		for _, link := range []files{{"type": "1", "ifindex": "9", "iflink": "9", "uevent": "IFINDEX=9"}, differences} {
			for file, content := range link {
				host[net+name+"/"+file] = content
			}
		}
	}
	host[net+"half-made/uevent"] = "IFINDEX=9"
	root := hosttest.New(t, host)
	for want, cfg := range map[string]Config{
		"eth0 bond0 dummy0 eth0.7 flannel.1 gretap0 lo lxcbr0 macvlan0 tun0 tunl0": DefaultConfig(),
		"eth0v1 cali1 lo": {ExcludePodInterfaces: true, ExcludeInterfaces: []string{"*"}, IncludeInterfaces: []string{"lo", "cali*", "eth?v?"}},
		"eth0 eth0v1 any-name bond0 bwp1 cali1 dummy0 eth0.7": {ExcludeInterfaces: []string{"[f-z]*"}},
	} {
		got := detecttest.Detector(t, root, New(cfg)).Pass(t.Context())
		var names []string
		for _, link := range append(detecttest.Instances(got, "network.device"), detecttest.Instances(got, "network.virtual")...) {
			names = append(names, link["name"])
		}
		if strings.Join(names, " ") != want {
			t.Errorf("%+v: faults %v\n got %v\nwant %s", cfg, detecttest.Faults(got), names, want)
		}
	}
}

func TestABadPatternIsNamed(t *testing.T) {
	want := []string{`sources.network.excludeInterfaces: "eth[" is ignored: syntax error in pattern`}
	if diff := cmp.Diff(want, New(Config{ExcludeInterfaces: []string{"eth[", "eth*"}}).Warnings); diff != "" {
		t.Error(diff)
	}
}
