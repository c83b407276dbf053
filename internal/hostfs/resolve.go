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
func (f FS) resolve(name string) (string, error) {
	if f.layout.native {
		return f.abs(name), nil
	}
	resolved := f.dir
	if path.IsAbs(name) {
		resolved = "/"
	} else if f.linked {
		resolved, name = "/", f.dir+"/"+name
	}
	for links := 0; name != ""; {
		var part string
		part, name, _ = strings.Cut(name, "/")
		next := path.Join(resolved, part)
		if part == "" || part == "." || part == ".." {
			resolved = next
			continue
		}
		target, err := os.Readlink(f.layout.locate(next))
		if errors.Is(err, syscall.EINVAL) { // It exists and is no link.
			resolved = next
			continue
		} else if err != nil {
			return "", err
		}
		if links++; links > maxLinks {
			return "", syscall.ELOOP
		}
		if path.IsAbs(target) {
			resolved = "/"
		}
		name = target + "/" + name
	}
	return resolved, nil
}

// local returns the path at which this process can open name.
func (f FS) local(name string) (string, error) {
	resolved, err := f.resolve(name)
	if err != nil {
		return "", err
	}
	return f.layout.locate(resolved), nil
}
