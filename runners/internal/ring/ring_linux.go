package ring

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	setupCQSize      = 1 << 3
	setupClamp       = 1 << 4
	setupSubmitAll   = 1 << 7
	setupCoopTaskrun = 1 << 8 // Linux 5.19, as is the newest of the rest

	offsetSubmissions = 0x10000000
	registerFiles     = 2
	enterGetEvents    = 1 << 0
	enterExtArg       = 1 << 3

	opAsyncCancel = 14
	opSend        = 26
	opRecv        = 27

	fixedFile   = 1 << 0
	skipSuccess = 1 << 6
	pollFirst   = 1 << 0
	cancelAny   = 1 << 2

	// The user data of a receive is its socket's index; these are the others'.
	sendMark   = 1 << 32
	cancelMark = 1 << 33
)

type params struct {
	sqEntries, cqEntries, flags uint32
	_                           [7]uint32
	sq                          struct {
		head, tail, _, _, _, _, array uint32
		_                             [3]uint32
	}
	cq struct {
		head, tail, _, _, _, entries uint32
		_                            [4]uint32
	}
}

type submission struct {
	op, flags    uint8
	priority     uint16
	fd           int32
	_, address   uint64
	size, option uint32
	user         uint64
	_            [3]uint64
}

type completion struct {
	user   uint64
	result int32
	_      uint32
}

// A Ring serves one goroutine. The buffers given to it must be on the heap, and
// stay reachable until Close.
type Ring struct {
	fd                             int
	memory                         [2][]byte
	sqHead, sqTail, cqHead, cqTail *atomic.Uint32
	submissions                    []submission
	completions                    []completion
	tail                           uint32

	receiving [][]byte // by socket, the buffer that the kernel has
	err       error
	timeout   struct{ sec, nsec int64 }
	wait      struct{ _, _, timeout uint64 }
}

// New returns a ring on the sockets, which are from then on given by index.
func New(fds []int32) (*Ring, error) {
	size := min(2*len(fds), 4096)
	p := &params{flags: setupCQSize | setupClamp | setupSubmitAll | setupCoopTaskrun, cqEntries: uint32(2*len(fds) + 2)}
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, uintptr(size), uintptr(unsafe.Pointer(p)), 0)
	if errno != 0 {
		return nil, errno
	}
	r := &Ring{fd: int(fd), receiving: make([][]byte, len(fds))}
	err := r.mapRings(p)
	if err == nil {
		if _, _, errno = unix.Syscall6(unix.SYS_IO_URING_REGISTER, fd, registerFiles, uintptr(unsafe.Pointer(&fds[0])), uintptr(len(fds)), 0, 0); errno == 0 {
			return r, nil
		}
		err = errno
	}
	return nil, errors.Join(err, r.Close())
}

func (r *Ring) mapRings(p *params) (err error) {
	const protection, flags = unix.PROT_READ | unix.PROT_WRITE, unix.MAP_SHARED | unix.MAP_POPULATE
	size := max(p.sq.array+4*p.sqEntries, p.cq.entries+p.cqEntries*uint32(unsafe.Sizeof(completion{})))
	if r.memory[0], err = unix.Mmap(r.fd, 0, int(size), protection, flags); err != nil {
		return err
	}
	if r.memory[1], err = unix.Mmap(r.fd, offsetSubmissions, int(p.sqEntries)*int(unsafe.Sizeof(submission{})), protection, flags); err != nil {
		return err
	}
	at := func(offset uint32) unsafe.Pointer { return unsafe.Pointer(&r.memory[0][offset]) }
	r.sqHead, r.sqTail = (*atomic.Uint32)(at(p.sq.head)), (*atomic.Uint32)(at(p.sq.tail))
	r.cqHead, r.cqTail = (*atomic.Uint32)(at(p.cq.head)), (*atomic.Uint32)(at(p.cq.tail))
	r.completions = unsafe.Slice((*completion)(at(p.cq.entries)), p.cqEntries)
	r.submissions = unsafe.Slice((*submission)(unsafe.Pointer(&r.memory[1][0])), p.sqEntries)
	order := unsafe.Slice((*uint32)(at(p.sq.array)), p.sqEntries)
	for i := range order {
		order[i] = uint32(i)
	}
	return nil
}

func address(p []byte) uint64 { return uint64(uintptr(unsafe.Pointer(&p[0]))) }

// Send queues a send. Only a failure is ever heard of.
func (r *Ring) Send(socket int, p []byte) {
	r.queue(submission{
		op: opSend, flags: fixedFile | skipSuccess, fd: int32(socket), address: address(p), size: uint32(len(p)), option: unix.MSG_NOSIGNAL, user: sendMark,
	})
}

// Receive queues a receive, unless the socket has one outstanding.
func (r *Ring) Receive(socket int, p []byte) {
	if r.receiving[socket] == nil {
		r.receiving[socket] = p
		r.queue(submission{
			op: opRecv, flags: fixedFile, priority: pollFirst, fd: int32(socket), address: address(p), size: uint32(len(p)), user: uint64(socket),
		})
	}
}

func (r *Ring) queue(s submission) {
	for r.tail-r.sqHead.Load() == uint32(len(r.submissions)) {
		if r.enter(0, 0) != nil {
			return
		}
	}
	r.submissions[r.tail&uint32(len(r.submissions)-1)] = s
	r.tail++
}

// Wait submits what is queued, and waits for a completion, a signal or the
// timeout, which never comes if it is negative.
func (r *Ring) Wait(timeout time.Duration) error {
	r.wait.timeout = 0
	if timeout >= 0 {
		r.timeout.sec, r.timeout.nsec = int64(timeout/time.Second), int64(timeout%time.Second)
		r.wait.timeout = uint64(uintptr(unsafe.Pointer(&r.timeout)))
	}
	return r.enter(1, enterGetEvents)
}

func (r *Ring) enter(completions, flags uintptr) error {
	if r.err != nil {
		return r.err
	}
	r.sqTail.Store(r.tail)
	_, _, errno := unix.Syscall6(unix.SYS_IO_URING_ENTER, uintptr(r.fd), uintptr(r.tail-r.sqHead.Load()), completions,
		flags|enterExtArg, uintptr(unsafe.Pointer(&r.wait)), unsafe.Sizeof(r.wait))
	if errno != 0 && errno != unix.EINTR && errno != unix.ETIME {
		r.err = fmt.Errorf("io_uring_enter: %w", errno)
	}
	return r.err
}

// Received yields the socket and the byte count of each receive that has completed.
func (r *Ring) Received(yield func(socket, n int) bool) {
	for head, tail := r.cqHead.Load(), r.cqTail.Load(); head != tail; head++ {
		c := r.completions[head&uint32(len(r.completions)-1)]
		r.cqHead.Store(head + 1)
		if c.user < sendMark {
			r.receiving[c.user] = nil
		}
		if c.result < 0 {
			r.err = cmp.Or(r.err, error(unix.Errno(-c.result)))
		} else if c.user < sendMark && !yield(int(c.user), int(c.result)) {
			return
		}
	}
}

// Err returns the first failure of a call or an operation.
func (r *Ring) Err() error { return r.err }

// Close first takes back the buffers of outstanding receives.
func (r *Ring) Close() (err error) {
	for err == nil && slices.ContainsFunc(r.receiving, func(p []byte) bool { return p != nil }) {
		r.err = nil
		r.queue(submission{op: opAsyncCancel, option: cancelAny, user: cancelMark})
		err = r.Wait(-1)
		r.Received(func(int, int) bool { return true })
	}
	for _, memory := range r.memory {
		if memory != nil {
			err = errors.Join(err, unix.Munmap(memory))
		}
	}
	return errors.Join(err, unix.Close(r.fd))
}
