package cluster

import (
	"io"
	"os"
)

// SnapshotEtcd copies etcd's data, for which it stops etcd for a moment, and returns how to go back to it.
//
// Restore follows Kubernetes's advice: the API server is down meanwhile, and etcd resumes above every revision that
// it has given out, with all earlier ones compacted. That is what etcdutl's --bump-revision and --mark-compacted do.
// No Recorder may be running then.
func (e *Env) SnapshotEtcd() (restore func()) {
	e.t.Helper()
	data := e.path("etcd")
	snapshot, err := os.MkdirTemp(e.Dir, "snapshot-")
	e.Must(err)
	e.StopEtcd()
	e.Must(os.CopyFS(snapshot, os.DirFS(data)))
	e.StartEtcd()
	return func() {
		e.t.Helper()
		e.StopAPIServer()
		reached := e.etcdRevision()
		e.StopEtcd()
		e.Must(os.RemoveAll(data))
		e.Must(os.Rename(snapshot, data))
		e.StartEtcd()
		for e.etcdRevision() <= reached+1 {
			e.etcdDo("/v3/kv/put", map[string]any{"key": []byte("/bump")})
		}
		e.etcdDo("/v3/kv/compaction", map[string]any{"revision": e.etcdRevision(), "physical": true})
		e.StartAPIServer()
	}
}

func (e *Env) etcdRevision() int64 {
	e.t.Helper()
	now, err := e.etcdGet(e.Ctx, "/")
	e.Must(err)
	return now.Header.Revision
}

func (e *Env) etcdDo(path string, content any) {
	e.t.Helper()
	body, err := e.etcdPost(e.Ctx, path, content)
	e.Must(err)
	defer body.Close()
	_, err = io.Copy(io.Discard, body)
	e.Must(err)
}
