package controller

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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
		sink:    eventSink{client},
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

// eventSink is for a broadcaster, which passes no context.
type eventSink struct{ client *kube.Client }

func (s eventSink) Create(event *corev1.Event) (*corev1.Event, error) {
	return s.client.Events(event.Namespace).Create(context.Background(), event, metav1.CreateOptions{})
}

func (s eventSink) Update(event *corev1.Event) (*corev1.Event, error) {
	return s.client.Events(event.Namespace).Update(context.Background(), event, metav1.UpdateOptions{})
}

func (s eventSink) Patch(event *corev1.Event, patch []byte) (*corev1.Event, error) {
	return s.client.Events(event.Namespace).Patch(context.Background(), event.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
}
