package draft

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// CheckFile reports whether WriteFile could write path, and changes nothing there.
func CheckFile(path string) error {
	old, err := statFile(path)
	if err != nil {
		return err
	}
	// Not by opening it: the reader of a pipe would see that as an empty file.
	if isStream(path, old) {
		return unix.Access(path, unix.W_OK)
	}
	if old != nil {
		err := unix.Access(path, unix.W_OK)
		if err == nil || errors.Is(err, syscall.EROFS) {
			return err
		}
	}
	path, err = Resolve(path)
	if err != nil {
		return err
	}
	probe, err := New(filepath.Dir(path))
	if err != nil {
		return err
	}
	probe.Discard()
	return nil
}

// WriteFile replaces a file only once all of the new one is written. It keeps the file's
// permissions, and writes through a symbolic link.
//
// A file that cannot be replaced is overwritten: one that is a mount point, as Docker makes
// for a single file, or that lies in a read-only folder. A device or a pipe is just written to.
func WriteFile(path string, data []byte) error {
	old, err := statFile(path)
	if err != nil {
		return err
	}
	if isStream(path, old) {
		return appendTo(path, data)
	}
	path, err = Resolve(path)
	if err != nil {
		return err
	}
	err = replace(path, data, old)
	if old != nil && cannotBeReplaced(err) {
		return overwrite(path, data, old.Size())
	}
	return err
}

// statFile returns nil for a file that does not exist, and an error for a folder.
func statFile(path string) (fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case strings.HasSuffix(path, "/"), err == nil && info.IsDir():
		return nil, syscall.EISDIR
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	}
	return info, err
}

// isStream reports whether path is a device, a pipe or an open descriptor. A descriptor may
// lead to a regular file, but then the shell has decided already whether to empty it.
func isStream(path string, info fs.FileInfo) bool {
	if info == nil {
		return false
	}
	return !info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}

func appendTo(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// rename is a variable so that tests can refuse it as a mount point does.
var rename = os.Rename

func replace(path string, data []byte, old fs.FileInfo) error {
	d, err := New(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer d.Discard()
	if err := WriteSynced(d.Path, data); err != nil {
		return err
	}
	if old != nil {
		_ = os.Chmod(d.Path, old.Mode().Perm()) // some file systems have no permissions
	}
	return rename(d.Path, path)
}

// cannotBeReplaced is false for a full disk, where overwriting would only put the old file at risk.
func cannotBeReplaced(err error) bool {
	return errors.Is(err, syscall.EBUSY) || errors.Is(err, syscall.EXDEV) ||
		errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission)
}

// overwrite first writes what lies beyond the old end. So a full disk shows before any old byte has changed.
func overwrite(path string, data []byte, oldSize int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	size := int64(len(data))
	shared := min(size, oldSize)
	if _, err := file.WriteAt(data[shared:], shared); err != nil {
		return errors.Join(err, file.Truncate(oldSize))
	}
	if _, err := file.WriteAt(data[:shared], 0); err != nil {
		return err
	}
	return errors.Join(file.Truncate(size), file.Sync())
}

// WriteSynced writes a new file through to the disk. Without that, a crash
// soon after a rename can leave an empty file under the new name.
func WriteSynced(path string, data []byte) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close())
}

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
