package kube

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	nfd "sigs.k8s.io/node-feature-discovery/api/nfd/v1alpha1"

	"github.com/holdfast-k8s/holdfast/api"
)

// RawReport is a NodeFeature whose features and labels are still JSON. Most of them are the same on many nodes,
// so a reader can recognise them by their bytes instead of decoding them again.
type RawReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Features struct {
			Flags      map[string]json.RawMessage `json:"flags"`
			Attributes map[string]json.RawMessage `json:"attributes"`
			Instances  map[string]json.RawMessage `json:"instances"`
		} `json:"features"`
		Labels json.RawMessage `json:"labels"`
	} `json:"spec"`
}

// DeepCopyObject shares the JSON, which nothing changes.
func (r *RawReport) DeepCopyObject() runtime.Object {
	duplicate := *r
	r.DeepCopyInto(&duplicate.ObjectMeta)
	features := &duplicate.Spec.Features
	features.Flags, features.Attributes, features.Instances = maps.Clone(features.Flags), maps.Clone(features.Attributes), maps.Clone(features.Instances)
	return &duplicate
}

// RawReports is the source of every namespace's NodeFeatures. It reads each reply as a stream, and so has one report
// in memory at a time. client-go's decoder would hold a whole page, and go over each byte about ten times.
type RawReports struct{ client *Client }

// RawReports returns that source.
func (c *Client) RawReports() RawReports { return RawReports{c} }

func (s RawReports) request(options metav1.ListOptions) *rest.Request {
	return s.client.nfd.Get().Resource(api.NodeFeatures).VersionedParams(&options, s.client.parameters).SetHeader("Accept", runtime.ContentTypeJSON)
}

// Page visits the reports of one page of a list.
func (s RawReports) Page(ctx context.Context, options metav1.ListOptions, visit func(*RawReport)) (position metav1.ListMeta, err error) {
	body, err := s.request(options).Stream(ctx)
	if err != nil {
		return position, err
	}
	defer body.Close()
	list := json.NewDecoder(body)
	err = eachMember(list, func() error {
		switch key, err := list.Token(); {
		case err != nil:
			return err
		case key == "metadata":
			return list.Decode(&position)
		case key != "items":
			return list.Decode(new(json.RawMessage))
		}
		return eachMember(list, func() error {
			report := &RawReport{}
			err := list.Decode(report)
			if err == nil {
				visit(report)
			}
			return err
		})
	})
	if err == nil && position.ResourceVersion == "" {
		err = errors.New("the reply is not a list")
	}
	return position, err
}

// eachMember calls read for each member of the object or array that comes next. One that is cut short is an error.
func eachMember(from *json.Decoder, read func() error) error {
	if open, err := from.Token(); err != nil || open == nil {
		return err
	}
	for from.More() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := from.Token()
	return err
}

// Watch watches the reports.
func (s RawReports) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	body, err := s.request(options).Throttle(nil).Stream(ctx)
	if err != nil {
		return nil, err
	}
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcher(reportEvents{body, json.NewDecoder(body)}, reporter), nil
}

type reportEvents struct {
	body   io.Closer
	events *json.Decoder
}

func (r reportEvents) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType
		Object struct {
			RawReport
			// An error has these instead.
			Code    int32
			Reason  metav1.StatusReason
			Message string
			Details *metav1.StatusDetails
		}
	}
	if err := r.events.Decode(&event); err != nil {
		return "", nil, err
	}
	o := &event.Object
	if event.Type == watch.Error {
		return event.Type, &metav1.Status{Status: metav1.StatusFailure, Code: o.Code, Reason: o.Reason, Message: o.Message, Details: o.Details}, nil
	}
	return event.Type, &o.RawReport, nil
}

func (r reportEvents) Close() { _ = r.body.Close() }

// IsWorkerReport reports whether a worker wrote a NodeFeature, rather than a third party.
func IsWorkerReport(object metav1.Object) bool {
	return object.GetAnnotations()[nfd.WorkerVersionAnnotation] != "" && object.GetName() == api.NodeName(object)
}
