package loop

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

// The user data of a receive is its socket's index. These mark the other operations.
const (
	sendMark   = 1 << 32
	cancelMark = 1 << 33
)

// A ring is as much of Linux's io_uring as it takes to send to and receive from a fixed set of
// sockets. It serves one goroutine. The buffers given to it must be on the heap, and stay
// reachable until Close.
type ring struct {
	fd       int
	mappings [][]byte

	// Shared with the kernel. Both queues' lengths are powers of two, and the
	// heads and tails count on past them.
	sqHead, sqTail *atomic.Uint32
	cqHead, cqTail *atomic.Uint32
	submissions    []submission
	completions    []completion

	tail      uint32   // sqTail, with the submissions that the kernel has not been told of
	receiving [][]byte // by socket, the buffer that the kernel has
	err       error

	// The kernel is given their addresses, so they must not be on a stack, which can move.
	timeout timespec
	wait    waitArgument
}

func address(p []byte) uint64 { return uint64(uintptr(unsafe.Pointer(&p[0]))) }

// Send queues a send. It has a completion only if it fails.
func (r *ring) Send(socket int, p []byte) {
	r.queue(submission{
		op:      opSend,
		flags:   fixedFile | skipSuccess,
		fd:      int32(socket),
		address: address(p),
		size:    uint32(len(p)),
		option:  unix.MSG_NOSIGNAL,
		user:    sendMark,
	})
}

// Receive queues a receive, unless the socket has one outstanding.
func (r *ring) Receive(socket int, p []byte) {
	if r.receiving[socket] != nil {
		return
	}
	r.receiving[socket] = p
	r.queue(submission{
		op:       opRecv,
		flags:    fixedFile,
		priority: pollFirst, // the reply cannot be there yet
		fd:       int32(socket),
		address:  address(p),
		size:     uint32(len(p)),
		user:     uint64(socket),
	})
}

// queue adds a submission. If the queue is full it first submits that.
func (r *ring) queue(s submission) {
	for r.unsubmitted() == uint32(len(r.submissions)) {
		if r.enter(0, 0) != nil {
			return // Wait reports it
		}
	}
	r.submissions[r.tail&uint32(len(r.submissions)-1)] = s
	r.tail++
}

func (r *ring) unsubmitted() uint32 { return r.tail - r.sqHead.Load() }

// Wait submits what is queued, and waits for a completion, a signal or the
// timeout, which never comes if it is negative.
func (r *ring) Wait(timeout time.Duration) error {
	r.wait.timeout = 0
	if timeout >= 0 {
		r.timeout = timespec{sec: int64(timeout / time.Second), nsec: int64(timeout % time.Second)}
		r.wait.timeout = uint64(uintptr(unsafe.Pointer(&r.timeout)))
	}
	return r.enter(1, enterGetEvents)
}

// enter is io_uring_enter(2). A signal or a timeout is no error.
func (r *ring) enter(completions, flags uintptr) error {
	if r.err != nil {
		return r.err
	}
	r.sqTail.Store(r.tail)
	_, _, errno := unix.Syscall6(unix.SYS_IO_URING_ENTER, uintptr(r.fd), uintptr(r.unsubmitted()), completions,
		flags|enterExtArg, uintptr(unsafe.Pointer(&r.wait)), unsafe.Sizeof(r.wait))
	if errno != 0 && errno != unix.EINTR && errno != unix.ETIME {
		r.err = fmt.Errorf("io_uring_enter: %w", errno)
	}
	return r.err
}

// Received yields the socket and the byte count of each receive that has completed.
func (r *ring) Received(yield func(socket, n int) bool) {
	tail := r.cqTail.Load()
	for head := r.cqHead.Load(); head != tail; head++ {
		c := r.completions[head&uint32(len(r.completions)-1)]
		r.cqHead.Store(head + 1)
		isReceive := c.user < sendMark
		if isReceive {
			r.receiving[c.user] = nil
		}
		if c.result < 0 {
			r.err = cmp.Or[error](r.err, unix.Errno(-c.result))
		} else if isReceive && !yield(int(c.user), int(c.result)) {
			return
		}
	}
}

// Err returns the first failure of a call or an operation.
func (r *ring) Err() error { return r.err }

// newRing returns a ring on the sockets, which are from then on given by index.
func newRing(fds []int32) (*ring, error) {
	// Each socket may have a send and a receive under way. A full submission
	// queue is only submitted early, so that one can be smaller.
	submissions := min(2*len(fds), 4096)
	p := &params{
		flags:     setupCQSize | setupClamp | setupSubmitAll | setupCoopTaskrun,
		cqEntries: uint32(2*len(fds) + 2),
	}
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, uintptr(submissions), uintptr(unsafe.Pointer(p)), 0)
	if errno != 0 {
		return nil, errno
	}
	r := &ring{fd: int(fd), receiving: make([][]byte, len(fds))}
	if err := r.mapMemory(p); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	_, _, errno = unix.Syscall6(unix.SYS_IO_URING_REGISTER,
		fd, registerFiles, uintptr(unsafe.Pointer(&fds[0])), uintptr(len(fds)), 0, 0)
	if errno != 0 {
		return nil, errors.Join(errno, r.Close())
	}
	return r, nil
}

// mapMemory maps what the ring shares with the kernel.
func (r *ring) mapMemory(p *params) error {
	// One mapping holds both queues, and another the submissions themselves.
	sqEnd := p.sq.array + p.sqEntries*uint32(unsafe.Sizeof(uint32(0)))
	cqEnd := p.cq.entries + p.cqEntries*uint32(unsafe.Sizeof(completion{}))
	queues, err := r.mmap(0, int(max(sqEnd, cqEnd)))
	if err != nil {
		return err
	}
	submissions, err := r.mmap(offsetSubmissions, int(p.sqEntries)*int(unsafe.Sizeof(submission{})))
	if err != nil {
		return err
	}
	r.sqHead = at[atomic.Uint32](queues, p.sq.head)
	r.sqTail = at[atomic.Uint32](queues, p.sq.tail)
	r.cqHead = at[atomic.Uint32](queues, p.cq.head)
	r.cqTail = at[atomic.Uint32](queues, p.cq.tail)
	r.completions = unsafe.Slice(at[completion](queues, p.cq.entries), p.cqEntries)
	r.submissions = unsafe.Slice(at[submission](submissions, 0), p.sqEntries)

	// The submission queue holds indexes of submissions. Ours are used in order,
	// so it never changes.
	order := unsafe.Slice(at[uint32](queues, p.sq.array), p.sqEntries)
	for i := range order {
		order[i] = uint32(i)
	}
	return nil
}

func (r *ring) mmap(offset int64, size int) ([]byte, error) {
	memory, err := unix.Mmap(r.fd, offset, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_POPULATE)
	if err == nil {
		r.mappings = append(r.mappings, memory)
	}
	return memory, err
}

func at[T any](memory []byte, offset uint32) *T { return (*T)(unsafe.Pointer(&memory[offset])) }

// Close releases the ring.
func (r *ring) Close() error {
	err := r.cancelReceives()
	for _, memory := range r.mappings {
		err = errors.Join(err, unix.Munmap(memory))
	}
	return errors.Join(err, unix.Close(r.fd))
}

// cancelReceives waits until the kernel has given back every buffer. Otherwise
// it might write to one that has been collected.
func (r *ring) cancelReceives() error {
	for slices.ContainsFunc(r.receiving, func(buffer []byte) bool { return buffer != nil }) {
		r.err = nil // a failed ring submits nothing, and a cancelled receive counts as a failure
		r.queue(submission{op: opAsyncCancel, option: cancelAny, user: cancelMark})
		if err := r.Wait(-1); err != nil {
			return err
		}
		r.Received(func(int, int) bool { return true })
	}
	return nil
}

// The constants and layouts of <linux/io_uring.h> that this package uses.

const (
	setupCQSize      = 1 << 3
	setupClamp       = 1 << 4
	setupSubmitAll   = 1 << 7
	setupCoopTaskrun = 1 << 8 // Linux 5.19; nothing here needs a newer one

	offsetSubmissions = 0x10000000 // for mmap
	registerFiles     = 2
	enterGetEvents    = 1 << 0
	enterExtArg       = 1 << 3

	opAsyncCancel = 14
	opSend        = 26
	opRecv        = 27

	fixedFile   = 1 << 0 // in a submission's flags
	skipSuccess = 1 << 6 // in its flags
	pollFirst   = 1 << 0 // in a receive's priority
	cancelAny   = 1 << 2 // in a cancel's option
)

// params is struct io_uring_params. The kernel fills in sq and cq with offsets
// into the rings' memory.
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

// submission is struct io_uring_sqe.
type submission struct {
	op, flags    uint8
	priority     uint16
	fd           int32
	_, address   uint64
	size, option uint32
	user         uint64 // comes back in the completion
	_            [3]uint64
}

// completion is struct io_uring_cqe.
type completion struct {
	user   uint64
	result int32 // a byte count, or minus an errno
	_      uint32
}

// waitArgument is struct io_uring_getevents_arg.
type waitArgument struct {
	_, _    uint64
	timeout uint64 // the address of a timespec, or 0 for none
}

// timespec is struct __kernel_timespec, which has 64 bits on every architecture.
type timespec struct{ sec, nsec int64 }
