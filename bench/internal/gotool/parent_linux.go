package gotool

import "syscall"

// dieWithParent covers the case in which flowbench is killed, and so cannot end its child.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
