// Package draft lets a file or a folder appear whole or not at all. It is written as a
// draft in a hidden folder on the same file system, and then renamed into its place.
//
// A process holds a lock in that folder for as long as it needs the draft. The kernel drops
// the lock when the process dies, so the next draft in the same place can tell which of the
// earlier ones are abandoned, and removes them.
package draft

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	holderPrefix = ".flowbench-draft-"
	lockName     = "lock"
	contentName  = "content"
)

var holderName = regexp.MustCompile(`^` + regexp.QuoteMeta(holderPrefix) + `[0-9]+$`)

// A Draft is a place to write what is not yet whole.
type Draft struct {
	// Path does not exist at first. The caller makes a file or a folder there, and renames it.
	Path string

	holder string
	lock   *os.File
}

// New starts a draft in a folder, and removes the abandoned drafts there.
// The caller must call Discard.
func New(folder string) (*Draft, error) {
	removeAbandoned(folder)
	// Until the lock is taken, another process may take the draft for abandoned. That is rare.
	const tries = 100
	for range tries {
		holder, err := os.MkdirTemp(folder, holderPrefix+"*")
		if err != nil {
			return nil, err
		}
		lock, err := openLock(holder)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, errors.Join(err, os.Remove(holder))
		}
		Lock(lock)
		d := &Draft{Path: filepath.Join(holder, contentName), holder: holder, lock: lock}
		if d.holdsLock() {
			return d, nil
		}
		d.Discard()
	}
	return nil, fmt.Errorf("something keeps removing the drafts in %s", folder)
}

// holdsLock reports whether the file that was locked is still the lock in the draft's folder.
func (d *Draft) holdsLock() bool {
	locked, _ := d.lock.Stat()
	current, err := os.Lstat(d.lock.Name())
	return err == nil && os.SameFile(locked, current)
}

// Discard removes whatever is left of the draft. If it cannot, a later draft will try again.
func (d *Draft) Discard() {
	defer d.lock.Close()
	remove(d.holder)
}

// remove takes the lock's file last, so that a draft that is half removed is still known as abandoned.
func remove(holder string) {
	if os.RemoveAll(filepath.Join(holder, contentName)) == nil {
		_ = os.RemoveAll(holder)
	}
}

// Lock waits for an exclusive lock on a file or a folder. It lasts until the file is closed.
// On a file system without locks it does nothing. No draft there is ever taken for abandoned.
func Lock(file *os.File) {
	for errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_EX), unix.EINTR) {
		continue
	}
}

// Is reports whether an entry of a folder is a draft: by its name, and by all that it holds.
func Is(folder string, entry fs.DirEntry) bool {
	if !entry.IsDir() || !holderName.MatchString(entry.Name()) {
		return false
	}
	inside, err := os.ReadDir(filepath.Join(folder, entry.Name()))
	if err != nil {
		return errors.Is(err, fs.ErrNotExist) // its save has just finished
	}
	return !slices.ContainsFunc(inside, func(e fs.DirEntry) bool {
		return e.Name() != lockName && e.Name() != contentName
	})
}

// removeAbandoned only tidies up, so it leaves what it cannot read or remove.
func removeAbandoned(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if Is(folder, entry) {
			removeIfAbandoned(filepath.Join(folder, entry.Name()))
		}
	}
}

// removeIfAbandoned makes the lock's file if it is missing, as a process may be killed before it does so itself.
func removeIfAbandoned(holder string) {
	info, err := os.Lstat(holder)
	if err != nil || !isThisUsers(info) {
		return
	}
	lock, err := openLock(holder)
	if err != nil {
		return
	}
	defer lock.Close()
	if unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
		remove(holder)
	}
}

func openLock(holder string) (*os.File, error) {
	return os.OpenFile(filepath.Join(holder, lockName), os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o666)
}

func isThisUsers(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}
