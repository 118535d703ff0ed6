//go:build !linux

package gotool

import "os/exec"

// Processors returns those that a program can be kept on. It returns none where that cannot be done.
func Processors() []int { return nil }

func start(cmd *exec.Cmd, _ *int) error { return cmd.Start() }
