package exchange

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/runners/internal/audit"
)

// BufferSize is the size of a buffer to read replies into. It has room for
// late replies to abandoned attempts, so that one read empties a socket.
const BufferSize = 4 * sockets.ReplySize

// ErrHangUp is the error for a read of no bytes.
var ErrHangUp = fmt.Errorf("%w: it closed a socket", sockets.ErrResponder)

// An Exchange is one attempt's request and reply. There is one for each socket,
// which serves one attempt after another.
type Exchange struct {
	Socket *sockets.Socket
	Index  int // of that socket, in [Client.Sockets]

	client  *Client
	step    int
	attempt int
	place   int // in the traffic
	request [sockets.RequestSize]byte
	buffer  [BufferSize]byte
}

func (x *Exchange) assign(step, attempt int) {
	x.step = step
	x.attempt = attempt
	x.place = x.client.Traffic.Place(step, attempt)
}

// Request returns the bytes to write, in one call, and records them as sent.
func (x *Exchange) Request() []byte {
	c := x.client
	step := c.Plan.Step(int64(x.step))
	drawn := step.Attempt(x.attempt)
	request := sockets.Request{ID: c.Traffic.ID(x.place), Delay: drawn.Delay, Fail: drawn.Fails}
	if c.WarmingUp {
		request.Delay = c.WarmUpDelay()
	}
	if len(c.numbers) > 0 && step != c.Plan.Summary {
		request.Model = c.numbers[drawn.Model]
		request.Tokens = drawn.Usage.TotalTokens()
	}
	request.Encode(&x.request)
	c.Traffic.NoteSent(x.place)
	return x.request[:]
}

// Receive looks for the exchange's reply in what one read returned, and records
// it. The status is Unanswered if there were only late replies to abandoned attempts.
func (x *Exchange) Receive(data []byte) (sockets.Status, error) {
	if len(data) == 0 {
		return sockets.Unanswered, ErrHangUp
	}
	if len(data)%sockets.ReplySize != 0 {
		return sockets.Unanswered, audit.Wrong("it read %d bytes, which is no whole number of %d-byte replies",
			len(data), sockets.ReplySize)
	}
	traffic := x.client.Traffic
	for ; len(data) > 0; data = data[sockets.ReplySize:] {
		if reply := sockets.DecodeReply(data); reply.ID == traffic.ID(x.place) {
			traffic.NoteReply(x.place, reply)
			return reply.Status, nil
		}
	}
	return sockets.Unanswered, nil
}

// RetryAfter returns the reply's time to come back. It is 0 unless a rate limit refused the call.
func (x *Exchange) RetryAfter() time.Duration { return x.client.Traffic.RetryAfter(x.place) }

// RoundTrip writes the request, and reads until its reply has come.
func (x *Exchange) RoundTrip(write, read func([]byte) (int, error)) (sockets.Status, error) {
	if _, err := write(x.Request()); err != nil {
		x.client.Traffic.NoteUnsent(x.place) // a cancel or a timeout can come before the write
		return sockets.Unanswered, err
	}
	for {
		n, err := read(x.buffer[:])
		if err != nil {
			return sockets.Unanswered, err
		}
		status, err := x.Receive(x.buffer[:n])
		if status != sockets.Unanswered || err != nil {
			return status, err
		}
	}
}

// Summarize makes the exchange of the plan's summary, and returns its entry for
// the ledger, with times counted from opened. It is the same for every runner,
// and outside its scheduler. After a run that was cut short it sends nothing.
func (c *Client) Summarize(ctx context.Context, opened time.Duration, cutShort bool) (ledger.Entry, error) {
	step := len(c.Plan.Steps)
	entry := c.Plan.Entry(int64(step), 1)
	entry.Start = sockets.Now() - opened
	entry.Outcome = ledger.Cancelled
	entry.Unstarted = cutShort || ctx.Err() != nil
	if !entry.Unstarted {
		entry.Metered = true
		c.summary.assign(step, 1)
		socket := Blocking(c.summary.Socket.FD())
		_, err := c.summary.RoundTrip(socket.Write, socket.Read)
		if err == nil {
			entry.Outcome = ledger.Completed
			entry.Value = c.Plan.Summary.Worth()
		} else if ctx.Err() == nil { // otherwise the error comes from the interruption
			return ledger.Entry{}, fmt.Errorf("in the summary's exchange: %w", err)
		}
	}
	entry.End = sockets.Now() - opened
	entry.Settled = entry.End
	return entry, nil
}

// Blocking is a descriptor in blocking mode. A call that a signal interrupts is
// made again.
type Blocking int

func (fd Blocking) Read(p []byte) (int, error)  { return fd.retry(unix.Read, p) }
func (fd Blocking) Write(p []byte) (int, error) { return fd.retry(unix.Write, p) }

func (fd Blocking) retry(call func(int, []byte) (int, error), p []byte) (int, error) {
	for {
		n, err := call(int(fd), p)
		if !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
