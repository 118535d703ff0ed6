package flowcore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
)

// A cancellation goes down from whatever is cancelled to all that it holds:
// from a run to its packets, from a fork to its branches, from a packet to its
// task, and from a running task to its attempt. It is also the error that those
// packets end with.
type cancellation struct {
	reason error
	// graceful lets a running attempt and its review finish. Nothing new starts.
	graceful bool
}

// The reasons that callers have no need to tell apart.
var (
	errTicketCancelled = errors.New("by its ticket")
	errBranchFailed    = errors.New("another branch failed")
	errPacketFailed    = errors.New("another packet failed")
	errLost            = errors.New("another attempt was first")
)

func (c *cancellation) Error() string   { return "cancelled: " + c.reason.Error() }
func (c *cancellation) Unwrap() []error { return []error{ErrCancelled, c.reason} }

// interrupts reports whether c ends running attempts. It is false for nil.
func (c *cancellation) interrupts() bool { return c != nil && !c.graceful }

// isLoss reports whether c comes from a race that another attempt has won. It is false for nil.
func (c *cancellation) isLoss() bool { return c != nil && c.reason == errLost } //nolint:errorlint // an outer run's loss is not this one's

// overrides reports whether c takes the place of earlier, which may be nil.
// The first cause stands, except that a graceful one gives way to one that is not.
func (c *cancellation) overrides(earlier *cancellation) bool {
	return earlier == nil || earlier.graceful && !c.graceful
}

// cancel cancels the run: the packets that it has, and any pushed later.
func (s *scheduler) cancel(cause *cancellation) {
	if s.closed || !cause.overrides(s.cause) {
		return
	}
	s.cause = cause
	for _, p := range s.livePackets() {
		if p.pushed { // cancelling an earlier one may have ended it
			p.cancel(cause)
		}
	}
}

// livePackets returns the pushed packets that have not ended, oldest first. It
// searches the run's memory, so that a run that is not cancelled keeps no list.
func (s *scheduler) livePackets() []*packet {
	var live []*packet
	for p := range s.memory.packets.All() {
		if p.pushed {
			live = append(live, p)
		}
	}
	slices.SortFunc(live, func(a, b *packet) int { return cmp.Compare(a.id, b.id) })
	return live
}

// cancel may end p, and so recycle it, before it returns.
func (p *packet) cancel(cause *cancellation) {
	if !cause.overrides(p.cause) {
		return
	}
	p.cause = cause
	if p.holder != nil {
		p.holder.cancel()
	}
}

// cancelled returns the run's cancellation as an error, or nil.
func (s *scheduler) cancelled() error {
	s.checkContext()
	if s.cause == nil {
		return nil // and not a nil pointer in an interface
	}
	return s.cause
}

// checkContext cancels the run if its context has ended. The context's callback
// would do so too, but later, and no job may start once the caller's cancel
// function has returned.
func (s *scheduler) checkContext() {
	if s.contextEnded() && !s.cause.interrupts() {
		s.cancel(&cancellation{reason: contextReason(s.ctx)})
	}
}

// contextEnded needs no lock.
func (s *scheduler) contextEnded() bool { return s.stopWatch != nil && s.ctx.Err() != nil }

// contextReason returns an error that matches both the context's error and its cause.
func contextReason(ctx context.Context) error {
	err := ctx.Err()
	cause := context.Cause(ctx)
	if errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}
