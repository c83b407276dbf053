package controller

import (
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/holdfast-k8s/holdfast/internal/kube"
)

// Events on Nodes are limited across the cluster, because one cause can hold thousands of nodes at once.
// The holds annotation and the metrics cover every node.
const (
	nodeEventsPerSecond = 1
	nodeEventBurst      = 50
)

type events struct {
	sink     record.EventSink
	recorder record.EventRecorder
	limiter  *rate.Limiter
	dropped  prometheus.Counter
}

func newEvents(client *kube.Client, dropped prometheus.Counter) *events {
	return &events{
		sink:    &typedcorev1.EventSinkImpl{Interface: client.Core.Events("")},
		limiter: rate.NewLimiter(nodeEventsPerSecond, nodeEventBurst),
		dropped: dropped,
	}
}

// start must come before the first event.
func (e *events) start() (stop func()) {
	broadcaster := record.NewBroadcaster()
	broadcaster.StartRecordingToSink(e.sink)
	e.recorder = broadcaster.NewRecorder(nil, corev1.EventSource{Component: "holdfast-master"})
	return broadcaster.Shutdown
}

func (e *events) onNode(node *corev1.Node, eventType, reason, message string) {
	if !e.limiter.Allow() {
		e.dropped.Inc()
		return
	}
	e.recorder.Event(&corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}, eventType, reason, message)
}
