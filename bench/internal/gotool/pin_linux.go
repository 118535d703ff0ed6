package gotool

import (
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

// Processors returns those that a program can be kept on. It returns none where that cannot be done.
func Processors() []int {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return nil
	}
	var processors []int
	for processor := 0; len(processors) < allowed.Count(); processor++ {
		if allowed.IsSet(processor) {
			processors = append(processors, processor)
		}
	}
	return processors
}

// start relies on a child inheriting the affinity of the thread that starts it.
func start(cmd *exec.Cmd, processor *int) error {
	if processor == nil {
		return cmd.Start()
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	var allowed, only unix.CPUSet
	only.Set(*processor)
	// If the system refuses, the program runs anywhere, which costs only precision.
	if unix.SchedGetaffinity(0, &allowed) == nil && unix.SchedSetaffinity(0, &only) == nil {
		defer func() { _ = unix.SchedSetaffinity(0, &allowed) }()
	}
	return cmd.Start()
}
