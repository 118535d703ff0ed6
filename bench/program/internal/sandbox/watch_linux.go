package sandbox

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Go has no hook for the connections of a transport that a program makes itself. So a seccomp filter
// has the kernel ask this process about each connect call, its children's too. The filter cannot be
// removed: between runs, every call is let through.

// watchConnections reports whether the system allows that. It takes Linux 5.7.
var watchConnections = sync.OnceValue(func() bool {
	listener, ok := installFilter()
	if ok {
		go answerConnects(listener)
	}
	return ok
})

func installFilter() (listener uintptr, ok bool) {
	architecture, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return 0, false
	}
	const (
		load        = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		jumpIfEqual = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		// These are offsets in the kernel's seccomp_data.
		numberAt, architectureAt = 0, 4
	)
	filter := []unix.SockFilter{
		{Code: load, K: architectureAt},
		{Code: jumpIfEqual, K: architecture, Jf: 3},
		{Code: load, K: numberAt},
		{Code: jumpIfEqual, K: unix.SYS_CONNECT, Jf: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// The filter is for all threads. Without SPEC_ALLOW, some kernels would slow them all down.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_TSYNC |
		unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW

	runtime.LockOSThread() // the two calls must be made by one thread
	defer runtime.UnlockOSThread()
	if unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != nil {
		return 0, false
	}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	return listener, errno == 0
}

// A notification and a response are the kernel's seccomp_notif and seccomp_notif_resp.
type (
	notification struct {
		id        uint64
		thread, _ uint32
		_         [2]uint64 // the call's number, the architecture and the instruction
		args      [6]uint64
	}
	response struct {
		id    uint64
		_     int64
		errno int32
		flags uint32
	}
)

// answerConnects answers for as long as calls keep coming, and then looks again after a pause.
// A goroutine that stayed would fail a user's check for leaks.
func answerConnects(listener uintptr) {
	const pause, patienceMillis = 10 * time.Millisecond, 100
	ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
	for wait := 0; ; wait = patienceMillis {
		if count, _ := unix.Poll(ready, wait); count <= 0 {
			break
		}
		answerConnect(listener)
	}
	time.AfterFunc(pause, func() { answerConnects(listener) })
}

// answerConnect may find that a signal has interrupted the call, which is then made again.
func answerConnect(listener uintptr) {
	var n notification
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&n))); errno != 0 {
		return
	}
	r := response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	if s := current.Load(); s != nil && !s.permitsConnect(n.address()) {
		r = response{id: n.id, errno: -int32(unix.ENETUNREACH)}
	}
	_, _, _ = unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&r)))
}

// address reads the call's sockaddr from the caller's memory. It is all zeros if that is not allowed.
func (n *notification) address() []byte {
	raw := make([]byte, unix.SizeofSockaddrUnix)
	size := min(n.args[2], uint64(len(raw)))
	into := []unix.Iovec{{Base: &raw[0]}}
	into[0].SetLen(int(size))
	_, _ = unix.ProcessVMReadv(int(n.thread), into, []unix.RemoteIovec{{Base: uintptr(n.args[1]), Len: int(size)}}, 0)
	return raw
}

func (s *Sandbox) permitsConnect(sockaddr []byte) bool {
	var ip netip.Addr
	switch binary.NativeEndian.Uint16(sockaddr) {
	case unix.AF_INET:
		ip = netip.AddrFrom4([4]byte(sockaddr[4:]))
	case unix.AF_INET6:
		ip = netip.AddrFrom16([16]byte(sockaddr[8:]))
	case unix.AF_UNIX:
		path := string(bytes.Trim(sockaddr[2:], "\x00"))
		// The C library asks nscd about every user and host, and does without it.
		return path != "/var/run/nscd/socket" && s.permits(path, true)
	default:
		return s.permits("an unknown address", false)
	}
	return s.permits(netip.AddrPortFrom(ip, binary.BigEndian.Uint16(sockaddr[2:])).String(), isLocalHost(ip.String()))
}

// A childMark is the page faults of all the children that have ended. Every process has some.
type childMark int64

func markChildren() childMark {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &usage) // it fails only for other arguments
	return childMark(usage.Minflt)
}

// anySince reports whether a child has ended since the mark, or is still there.
func (m childMark) anySince() bool {
	return markChildren() != m || unix.Waitid(unix.P_ALL, 0, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil
}
