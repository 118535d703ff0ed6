//go:build !linux

package gotool

import "os/exec"

func (*ReadOnly) apply(*exec.Cmd) {}

// Works reports whether this system allows it.
func (*ReadOnly) Works() bool { return false }
