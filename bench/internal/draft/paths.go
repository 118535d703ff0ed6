package draft

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Resolve follows the symbolic links in a path, also those to what does not exist yet.
// A rename onto a link would replace the link, and not what it points to.
func Resolve(path string) (string, error) {
	const mostLinks = 255
	return resolve(path, mostLinks)
}

func resolve(path string, linksLeft int) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return resolved, err
	}
	// Split, unlike Dir, leaves "link/.." for the file system to work out.
	folder, name := filepath.Split(strings.TrimRight(path, "/"))
	if folder != "" {
		folder, err = resolve(folder, linksLeft)
		if err != nil {
			return "", err
		}
	}
	path = filepath.Join(folder, name)
	target, err := os.Readlink(path)
	switch {
	case err != nil:
		return path, nil //nolint:nilerr // it is no link, and so the place to write
	case linksLeft == 0:
		return "", syscall.ELOOP
	case !filepath.IsAbs(target):
		target = filepath.Dir(path) + "/" + target
	}
	return resolve(target, linksLeft-1)
}

// Cause returns an error without its paths, which for a draft would mean nothing to the user.
func Cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
