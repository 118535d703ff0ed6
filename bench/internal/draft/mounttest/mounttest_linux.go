package mounttest

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

// A Namespace is the private mounts of one test. Only the test's own goroutine sees them.
type Namespace struct{ t *testing.T }

// New moves the test into a mount namespace of its own, or skips it if that is not allowed.
func New(t *testing.T) Namespace {
	t.Helper()
	runtime.LockOSThread() // for good, so that the thread and its namespace end with the test
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		t.Skipf("cannot make a mount namespace, which takes root: %v", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		t.Skipf("cannot keep mounts private: %v", err)
	}
	return Namespace{t}
}

// Mount mounts a file system of a kind, such as tmpfs or overlay.
func (n Namespace) Mount(kind, target, options string) {
	n.t.Helper()
	n.mount(kind, target, kind, 0, options)
}

// Bind mounts a file or a folder on another.
func (n Namespace) Bind(source, target string) {
	n.t.Helper()
	n.mount(source, target, "", unix.MS_BIND, "")
}

// ReadOnly makes a file or a folder read-only, even for root.
func (n Namespace) ReadOnly(target string) {
	n.t.Helper()
	n.Bind(target, target)
	if err := unix.Mount("", target, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, ""); err != nil {
		n.t.Skipf("cannot make a mount read-only: %v", err)
	}
}

func (n Namespace) mount(source, target, kind string, flags uintptr, options string) {
	n.t.Helper()
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		n.t.Skipf("cannot mount %s here: %v", source, err)
	}
	n.t.Cleanup(func() {
		if err := unix.Unmount(target, unix.MNT_DETACH); err != nil {
			n.t.Errorf("cannot unmount %s: %v", target, err)
		}
	})
}
