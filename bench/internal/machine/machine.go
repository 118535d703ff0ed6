// Package machine describes the computer, and notices what else runs on it.
package machine

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// Kernel returns the system's name and release.
func Kernel() string {
	var u unix.Utsname
	if unix.Uname(&u) != nil {
		return runtime.GOOS
	}
	return unix.ByteSliceToString(u.Sysname[:]) + " " + unix.ByteSliceToString(u.Release[:])
}
