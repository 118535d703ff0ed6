//go:build linux && amd64

package clock

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A filter must be installed between fork and exec, where Go runs no code. So this binary is started again under
// another name. That launcher waits until it is traced, installs the filter, and then becomes the command.
const (
	launcherName = "flowbench-clock"
	handshakeFD  = 3
)

func init() {
	switch os.Args[0] {
	case launcherName:
		const cannotRun = 127 // as from a shell
		fmt.Fprintln(os.Stderr, become(os.Args[1], os.Args[2:]))
		os.Exit(cannotRun)
	case probeName:
		if err := probe(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// become returns only if it fails. It runs on the main thread, as every init function does.
func become(program string, args []string) error {
	handshake := os.NewFile(handshakeFD, "")
	_, _ = handshake.Write([]byte{0}) // a failure shows in the read
	if _, err := handshake.Read([]byte{0}); err != nil {
		return errors.New("the tracer has gone")
	}
	_ = handshake.Close()
	path, err := exec.LookPath(program)
	if err != nil {
		return err
	}
	filter := compileFilter()
	header := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Without root, the kernel takes a filter only from a process that can gain no rights.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&header))); errno != 0 {
		return fmt.Errorf("a seccomp filter is not allowed: %w", errno)
	}
	return fmt.Errorf("%s cannot be run: %w", program, syscall.Exec(path, args, os.Environ()))
}

// A family is the tracer's side of a [Job].
type family struct {
	job  *Job
	root int // the command's own process, until it ends
	door *listener
	size atomic.Int64
}

const traceOptions = unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_TRACESYSGOOD | // stop at traps, and mark the stops at their returns
	unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACEEXEC | // follow all descendants
	unix.PTRACE_O_EXITKILL // have the kernel kill them if the tracer ends, however it does

func (t *tracer) launch(program string, c Command, f *family) error {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	stdout, stdoutErr := t.pipeTo(orDiscard(c.Stdout))
	defer unix.Close(stdout)
	stderr, stderrErr := t.pipeTo(orDiscard(c.Stderr))
	defer unix.Close(stderr)
	if err := cmp.Or(stdoutErr, stderrErr); err != nil {
		return err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	handshake := os.NewFile(uintptr(pair[0]), "")
	defer handshake.Close()
	f.root, err = syscall.ForkExec("/proc/self/exe", append([]string{launcherName, program}, c.Args...), &syscall.ProcAttr{
		Env: c.Env, Files: []uintptr{null.Fd(), uintptr(stdout), uintptr(stderr), uintptr(pair[1])},
		Sys: &syscall.SysProcAttr{Setpgid: true}, // so that its "kill 0" reaches only itself
	})
	_ = unix.Close(pair[1])
	if err != nil {
		return err
	}
	_, _ = handshake.Read([]byte{0}) // if it has ended, it cannot be seized
	if err := ptrace(unix.PTRACE_SEIZE, f.root, traceOptions); err != nil {
		_ = unix.Kill(f.root, unix.SIGKILL)
		_, _ = unix.Wait4(f.root, nil, 0, nil)
		return fmt.Errorf("tracing is not allowed: %w", err)
	}
	t.jobs++
	t.addProcess(f.root, f, mix(uint64(t.options.Seed), t.jobs)).isLaunching = true
	_, _ = handshake.Write([]byte{0}) // if it has ended, the tracer hears of that
	return nil
}

// pipeTo returns the writing end of a pipe, or -1.
func (t *tracer) pipeTo(w io.Writer) (int, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return -1, err
	}
	return ends[1], t.watchFile(ends[0], func() {
		data, ended := t.read(ends[0])
		if ended {
			t.closeFile(ends[0])
		}
		t.deliver(func() { _, _ = w.Write(data) }) // a writer that fails only loses its own output
	})
}
