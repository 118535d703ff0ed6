package gotool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// ErrNotFound is wrapped by the error for a program that is not on the PATH.
var ErrNotFound = exec.ErrNotFound

// pipeGrace is how long to wait for output after a program has ended. A child
// that it left behind could hold the pipes open for ever.
const pipeGrace = 5 * time.Second

// A Command is a program to run. It and all its children end when the context does.
type Command struct {
	Name string
	Args []string
	Dir  string   // the current folder, if empty
	Env  []string // added to this process's environment, which it overrides
	// Processor keeps the program on one of the [Processors], if it is not nil.
	Processor *int
	// ReadOnly may be nil. Give only one that [ReadOnly.Works].
	ReadOnly *ReadOnly
}

// ReadOnly keeps a program and its children from writing to a folder, by whatever path.
type ReadOnly struct {
	Dir    string
	Except string // a folder in it, or ""
}

// Usage is how long a program ran for, and how much processor time it and its children used.
type Usage struct{ Wall, CPU time.Duration }

// An ExitError reports a program that started, and then failed.
type ExitError struct {
	Name   string
	Status string // such as "exit status 1"
	Stderr string // empty from [Command.CombinedOutput], which returns it
}

func (e *ExitError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%s failed: %s\n%s", e.Name, e.Status, e.Stderr))
}

// Output runs the program and returns its standard output.
func (c Command) Output(ctx context.Context) (string, error) {
	var stdout, stderr strings.Builder
	_, err := c.run(ctx, &stdout, &stderr)
	if exit, ok := errors.AsType[*ExitError](err); ok {
		exit.Stderr = stderr.String()
	}
	return stdout.String(), err
}

// CombinedOutput runs the program and returns all that it printed, even if it failed, and the time that it took.
func (c Command) CombinedOutput(ctx context.Context) (string, Usage, error) {
	var output strings.Builder
	usage, err := c.run(ctx, &output, &output)
	return output.String(), usage, err
}

// run returns the context's error if that has ended, whatever became of the program.
func (c Command) run(ctx context.Context, stdout, stderr io.Writer) (Usage, error) {
	cmd := exec.CommandContext(ctx, c.Name, c.Args...)
	cmd.Dir = c.Dir
	cmd.Env = append(cmd.Environ(), c.Env...) // after Dir, from which Environ takes PWD
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	cmd.WaitDelay = pipeGrace

	// In a process group of its own, one signal reaches the program's children too.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	dieWithParent(cmd.SysProcAttr)
	if c.ReadOnly != nil {
		c.ReadOnly.apply(cmd)
	}

	began := time.Now()
	if err := start(cmd, c.Processor); err != nil {
		return Usage{}, cmp.Or(ctx.Err(), err)
	}
	err := cmd.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = &ExitError{Name: c.Name, Status: exit.String()}
	}
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return Usage{}, err
	}
	return Usage{Wall: time.Since(began), CPU: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}, nil
}
