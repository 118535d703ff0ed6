//go:build !linux

package gotool

import "syscall"

// dieWithParent has no equivalent here. An orphan ends at its next write to the closed pipe.
func dieWithParent(*syscall.SysProcAttr) {}
