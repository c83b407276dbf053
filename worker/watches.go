package worker

import (
	"context"
	"path/filepath"
	"slices"

	"k8s.io/klog/v2"

	"github.com/holdfast-k8s/holdfast/internal/notice"
)

// maxWatchedFolders leaves inotify instances, of which a user has 128 by default, for the rest of the node.
const maxWatchedFolders = 16

// folderWatches has the watch on each folder. One that could not be started is not tried again.
type folderWatches map[string]folderWatch

type folderWatch struct {
	folder *notice.Folder
	stop   context.CancelFunc
}

// follow watches dirs and no others, and reports whether any is new.
func (w folderWatches) follow(ctx context.Context, dirs []string, changed func()) (added bool) {
	dirs = dirs[:min(len(dirs), maxWatchedFolders)]
	for dir, watch := range w {
		if !slices.Contains(dirs, dir) {
			watch.stop()
			delete(w, dir)
		}
	}
	for _, dir := range dirs {
		if _, known := w[dir]; known {
			continue
		}
		watching, stop := context.WithCancel(ctx)
		folder, err := notice.WatchFolder(watching, dir, changed)
		if err != nil {
			klog.ErrorS(err, "Changes in a folder will show at the next periodic pass")
		}
		w[dir], added = folderWatch{folder, stop}, true
	}
	return added
}

func (w folderWatches) writing(path string) bool {
	return w[filepath.Dir(path)].folder.Writing(filepath.Base(path))
}
