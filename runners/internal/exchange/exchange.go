package exchange

import (
	"fmt"
	"time"

	"github.com/flowbench/flowbench/fixtures/sockets"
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
	client *Client
	socket *sockets.Socket
	index  int

	step    int
	attempt int
	place   int // in the traffic
	request [sockets.RequestSize]byte
	buffer  [BufferSize]byte
}

func (x *Exchange) assign(step, attempt int) {
	x.step = step
	x.attempt = attempt
	x.place = x.client.traffic.Place(step, attempt)
}

// Socket returns the exchange's socket.
func (x *Exchange) Socket() *sockets.Socket { return x.socket }

// Index returns that socket's index in [Client.Sockets].
func (x *Exchange) Index() int { return x.index }

// Request returns the bytes to write, in one call, and records them as sent.
func (x *Exchange) Request() []byte {
	c := x.client
	step := c.plan.Step(int64(x.step))
	drawn := step.Attempt(x.attempt)
	request := sockets.Request{ID: c.traffic.ID(x.place), Delay: drawn.Delay, Fail: drawn.Fails}
	if c.warmUp {
		request.Delay = c.WarmUpDelay()
	}
	if len(c.providers) > 0 && step != c.plan.Summary {
		provider := c.providers[drawn.Model]
		request.Provider = provider.number
		request.Capacity = provider.capacity
		request.Tokens = drawn.Usage.TotalTokens()
	}
	request.Encode(&x.request)
	c.traffic.NoteSent(x.place)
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
	traffic := x.client.traffic
	for ; len(data) > 0; data = data[sockets.ReplySize:] {
		if reply := sockets.DecodeReply(data); reply.ID == traffic.ID(x.place) {
			traffic.NoteReply(x.place, reply)
			return reply.Status, nil
		}
	}
	return sockets.Unanswered, nil
}

// RetryAfter returns the reply's time to come back. It is 0 unless a rate limit refused the call.
func (x *Exchange) RetryAfter() time.Duration { return x.client.traffic.RetryAfter(x.place) }

// RoundTrip writes the request, and reads until its reply has come.
func (x *Exchange) RoundTrip(write, read func([]byte) (int, error)) (sockets.Status, error) {
	if _, err := write(x.Request()); err != nil {
		x.client.traffic.NoteUnsent(x.place) // a cancel or a timeout can come before the write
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
