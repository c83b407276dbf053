// Package e2e tests the holdfast binary against a real control plane.
package e2e

import (
	"os"
	"testing"

	"github.com/holdfast-k8s/holdfast/test/cluster"
)

var shared *cluster.Cluster

func TestMain(m *testing.M) { os.Exit(cluster.Main(m, &shared)) }
