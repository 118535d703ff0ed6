//go:build !linux

package gotool

import (
	"os/exec"
	"syscall"
)

// dieWithParent has no equivalent here. An orphan ends at its next write to the closed pipe.
func dieWithParent(*syscall.SysProcAttr) {}

// Processors returns those that a program can be kept on. It returns none where that cannot be done.
func Processors() []int { return nil }

func start(cmd *exec.Cmd, _ *int) error { return cmd.Start() }

func (*ReadOnly) apply(*exec.Cmd) {}

// Works reports whether this system allows it.
func (*ReadOnly) Works() bool { return false }
