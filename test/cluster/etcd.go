package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// These are the parts of etcd's JSON API that the Recorder needs.

type etcdHeader struct {
	Revision int64 `json:"revision,string"`
}

type etcdValue struct {
	ModRevision int64  `json:"mod_revision,string"`
	Value       []byte `json:"value"`
}

type etcdRange struct {
	Header etcdHeader  `json:"header"`
	Values []etcdValue `json:"kvs"`
}

type etcdWatchResult struct {
	Header          etcdHeader `json:"header"`
	Created         bool       `json:"created"`
	Canceled        bool       `json:"canceled"`
	CompactRevision int64      `json:"compact_revision,string"`
	Events          []struct {
		// Value is empty in a deletion.
		Value etcdValue `json:"kv"`
	} `json:"events"`
}

func (c *Cluster) etcdGet(ctx context.Context, key string) (result etcdRange, err error) {
	body, err := c.etcdPost(ctx, "/v3/kv/range", map[string]any{"key": []byte(key)})
	if err != nil {
		return result, err
	}
	defer body.Close()
	err = json.NewDecoder(body).Decode(&result)
	return result, err
}

// etcdWatch follows a key from a revision on, until the connection ends or handle fails.
func (c *Cluster) etcdWatch(ctx context.Context, key string, from int64, handle func(etcdWatchResult) error) error {
	body, err := c.etcdPost(ctx, "/v3/watch", map[string]any{
		"create_request": map[string]any{"key": []byte(key), "start_revision": from, "progress_notify": true},
	})
	if err != nil {
		return err
	}
	defer body.Close()
	for messages := json.NewDecoder(body); ; {
		var message struct {
			Result etcdWatchResult `json:"result"`
		}
		if err := messages.Decode(&message); err != nil {
			return err
		}
		if err := handle(message.Result); err != nil {
			return err
		}
	}
}

func (c *Cluster) etcdPost(ctx context.Context, path string, content any) (io.ReadCloser, error) {
	data, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.etcdURL+path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("etcd %s: %s", path, response.Status)
	}
	return response.Body, nil
}
