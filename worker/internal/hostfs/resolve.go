package hostfs

import (
	"errors"
	"os"
	"path"
	"strings"
	"syscall"
)

// maxLinks is the kernel's limit on the links in one path.
const maxLinks = 40

// resolve follows the symbolic links in name as the host's kernel would, and returns a host path without any.
// It also says whether this machine's kernel would have left the host on the way.
func (f FS) resolve(name string) (resolved string, escapes bool, err error) {
	if f.layout.native {
		return f.abs(name), false, nil
	}
	resolved = f.dir
	if path.IsAbs(name) {
		resolved = "/"
	}
	for links := 0; name != ""; {
		var part string
		part, name, _ = strings.Cut(name, "/")
		next := path.Join(resolved, part)
		if part == "" || part == "." || part == ".." {
			escapes = escapes || part == ".." && resolved == "/"
			resolved = next
			continue
		}
		target, err := os.Readlink(f.layout.locate(next))
		if errors.Is(err, syscall.EINVAL) { // It exists and is no link.
			resolved = next
			continue
		} else if err != nil {
			return "", escapes, err
		}
		if links++; links > maxLinks {
			return "", escapes, syscall.ELOOP
		}
		if path.IsAbs(target) {
			resolved, escapes = "/", true
		}
		name = target + "/" + name
	}
	return resolved, escapes, nil
}

// local returns the path at which this process can open name.
func (f FS) local(name string) (string, error) {
	resolved, _, err := f.resolve(name)
	if err != nil {
		return "", err
	}
	return f.layout.locate(resolved), nil
}

// Local returns the path of name for a library that opens files itself. It returns false if name is missing,
// or if the library would leave the host by following the links in name.
func (f FS) Local(name string) (string, bool) {
	_, escapes, err := f.resolve(name)
	return f.layout.locate(f.abs(name)), err == nil && !escapes
}
