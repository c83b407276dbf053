// Package pods tests the image and the chart with a real kubelet.
package pods

import (
	"os"
	"testing"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

var shared *cluster.Cluster

func TestMain(m *testing.M) { os.Exit(cluster.MainWithKubelet(m, &shared)) }
