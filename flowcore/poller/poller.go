// Package poller waits for file descriptors with select, poll or epoll behind
// one interface. All back ends are level-triggered.
package poller

import (
	"errors"
	"fmt"
	"time"
)

// Ready is a set of things that a descriptor can do without blocking.
// A hang-up or an error counts as both, so that the next call reports it.
type Ready uint8

// The members of a Ready set.
const (
	Readable Ready = 1 << iota
	Writable
)

// An Event says what one descriptor is ready for.
type Event struct {
	FD    int
	Ready Ready
}

// A Poller waits for descriptors. Only Wake may be called concurrently with
// another method.
type Poller interface {
	// Name says which back end this is.
	Name() string
	// Watch sets what fd is watched for. Zero forgets it, which must be done
	// before the descriptor's number is watched again after a close.
	Watch(fd int, want Ready) error
	// Wait blocks until a descriptor is ready, Wake is called or the timeout
	// passes; a negative one never does. Signals do not end it early. The
	// events are valid until the next Wait.
	Wait(timeout time.Duration) ([]Event, error)
	// Wake ends the current Wait, or else the next.
	Wake() error
	// Close releases the poller, but not the descriptors that it watched.
	Close() error
}

// A Backend names a system call to wait with.
type Backend string

// The back ends. Best is the first of epoll, poll and select that works here.
const (
	Best   Backend = ""
	Epoll  Backend = "epoll"
	Poll   Backend = "poll"
	Select Backend = "select"
)

// ErrDescriptorTooHigh is returned by select for a descriptor numbered 1024 or more.
var ErrDescriptorTooHigh = errors.New("select cannot watch a descriptor numbered 1024 or more; use poll or epoll")

// New opens a poller. The error wraps [errors.ErrUnsupported] if this system
// lacks the back end.
func New(backend Backend) (Poller, error) {
	switch backend {
	case Epoll, Poll, Select:
		return open(backend)
	case Best:
		return openFirst(open, Epoll, Poll, Select)
	}
	return nil, fmt.Errorf("poller: unknown back end %q; use epoll, poll or select", backend)
}

// openFirst returns the first of the back ends that opens, or all their errors.
func openFirst(open func(Backend) (Poller, error), backends ...Backend) (Poller, error) {
	var errs []error
	for _, backend := range backends {
		p, err := open(backend)
		if err == nil {
			return p, nil
		}
		errs = append(errs, err)
	}
	return nil, errors.Join(errs...)
}

// shortWait is the longest whose 0.5% is within the 50 µs that Linux allows itself on any wait.
const shortWait = 10 * time.Millisecond

// ShortenWait returns how much of a wait to ask the system for, so that it ends on time.
// That is all of a short or a negative one. After a longer one, wait again for what is left.
//
// Linux may end a wait in select, poll or epoll late by 0.1% of its length, and by 0.5% under
// nice. Go's timers wait there too. A [Poller] shortens its own waits.
func ShortenWait(wait time.Duration) time.Duration {
	if wait <= shortWait {
		return wait
	}
	return wait - wait/128
}
