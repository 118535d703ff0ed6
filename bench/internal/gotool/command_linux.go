package gotool

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// dieWithParent covers the case in which flowbench is killed, and so cannot end its child.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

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

// A folder is made read-only in a mount namespace of the program's own. Go runs no code between
// fork and exec, so this binary is started again under another name, mounts, and then becomes the program.
const helperName = "flowbench-read-only"

func init() {
	if len(os.Args) < 3 || os.Args[0] != helperName {
		return
	}
	err := mountReadOnly(ReadOnly{Dir: os.Args[1], Except: os.Args[2]})
	if program := os.Args[3:]; err == nil && len(program) > 0 {
		err = syscall.Exec(program[0], program, os.Environ())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, helperName+":", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func mountReadOnly(r ReadOnly) error {
	remount := func(dir string, change unix.MountAttr) error {
		if err := unix.Mount(dir, dir, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
			return err
		}
		return unix.MountSetattr(unix.AT_FDCWD, dir, unix.AT_RECURSIVE, &change)
	}
	// Without this, the mounts could spread to the namespace that this one was copied from.
	if err := unix.Mount("", "/", "", unix.MS_SLAVE|unix.MS_REC, ""); err != nil {
		return err
	}
	if err := remount(r.Dir, unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return err
	}
	if r.Except != "" {
		if err := remount(r.Except, unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return err
		}
	}
	return unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) // the program gets no right to mount
}

// apply makes the command start through the helper. With no path, it only tries the mounts.
func (r *ReadOnly) apply(cmd *exec.Cmd) {
	args := []string{helperName, r.Dir, r.Except}
	if cmd.Path != "" {
		args = append(append(args, cmd.Path), cmd.Args[1:]...)
	}
	cmd.Path = "/proc/self/exe"
	cmd.Args = args
	attr := cmd.SysProcAttr
	attr.Cloneflags = syscall.CLONE_NEWNS
	if user := os.Geteuid(); user != 0 { // who may mount only in a user namespace
		attr.Cloneflags |= syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: user, HostID: user, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
	}
}

// Works reports whether this system allows it. That takes Linux 5.12, and the right to make namespaces.
func (r *ReadOnly) Works() bool {
	cmd := &exec.Cmd{SysProcAttr: &syscall.SysProcAttr{}}
	r.apply(cmd)
	return cmd.Run() == nil
}
