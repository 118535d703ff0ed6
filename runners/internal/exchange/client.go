// Package exchange is the runner's end of the delayed sockets. It gives each
// attempt a socket, makes its request, finds its reply, and records both for the
// audit. Every runner goes through it, so all send the same bytes at the same cost.
package exchange

import (
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/runners/internal/audit"
)

// A Client holds the sockets for one plan. Begin and End are safe for
// concurrent use.
type Client struct {
	plan    *fixtures.Plan
	sockets []*sockets.Socket
	traffic *audit.Traffic
	warmUp  bool

	providers  map[string]provider           // by model
	rateLimits map[string]sockets.RateLimits // by model
	hedged     bool

	exchanges []Exchange // by socket
	summary   Exchange   // on a blocking socket that no runner sees

	// With fewer sockets than steps, or with hedges, attempts take turns at the
	// idle ones. Otherwise each step has the socket with its own index.
	shared bool
	mu     sync.Mutex
	idle   []*Exchange
}

// Connect opens a socket to the responder for each attempt that can be in
// flight, and one for the summary. The responder owns them.
func Connect(responder *sockets.Responder, plan *fixtures.Plan) (*Client, error) {
	width := max(1, plan.Width)
	all, err := responder.Connect(width + 1)
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(all[width].FD(), false); err != nil {
		return nil, err
	}
	hedged := slices.ContainsFunc(plan.Scenario.Tasks, func(task fixtures.Task) bool { return task.Hedge > 0 })
	c := &Client{
		plan:       plan,
		sockets:    all[:width],
		rateLimits: rateLimitsOf(plan.Scenario),
		hedged:     hedged,
		traffic:    audit.NewTraffic(plan),
		exchanges:  make([]Exchange, width),
		shared:     width < len(plan.Steps) || hedged,
	}
	for i, socket := range c.sockets {
		c.exchanges[i] = Exchange{client: c, socket: socket, index: i}
	}
	c.summary = Exchange{client: c, socket: all[width], index: width}
	if err := c.introduceProviders(responder); err != nil {
		return nil, err
	}
	return c, nil
}

// Plan returns the plan that the client was made for.
func (c *Client) Plan() *fixtures.Plan { return c.plan }

// Sockets returns as many sockets as there can be attempts in flight.
func (c *Client) Sockets() []*sockets.Socket { return c.sockets }

// Traffic returns what has been sent and read since Reset.
func (c *Client) Traffic() *audit.Traffic { return c.traffic }

// Reset makes the client ready for a run.
func (c *Client) Reset() {
	c.traffic.Reset()
	c.idle = c.idle[:0]
	for i := len(c.exchanges) - 1; i >= 0; i-- { // so that the first socket is taken first
		c.idle = append(c.idle, &c.exchanges[i])
	}
}

// Begin gives a step's attempt a socket, until End. The caller must keep the
// attempts in flight to the number of sockets.
func (c *Client) Begin(step, attempt int) *Exchange {
	var x *Exchange
	if c.shared {
		x = c.takeIdle()
	} else {
		x = &c.exchanges[step]
	}
	x.assign(step, attempt)
	return x
}

func (c *Client) takeIdle() *Exchange {
	c.mu.Lock()
	last := len(c.idle) - 1
	x := c.idle[last]
	c.idle = c.idle[:last]
	c.mu.Unlock()
	return x
}

// End frees the exchange's socket for another attempt.
func (c *Client) End(x *Exchange) {
	if c.shared {
		c.mu.Lock()
		c.idle = append(c.idle, x)
		c.mu.Unlock()
	}
}

// SetWarmUp turns warming up on or off, between runs. While it is on, every
// request asks for [Client.WarmUpDelay] in place of its task's delay.
func (c *Client) SetWarmUp(on bool) { c.warmUp = on }

// WarmingUp reports whether warming up is on.
func (c *Client) WarmingUp() bool { return c.warmUp }

// WarmUpDelay is long enough for all the tasks to be in flight at once, so that
// a runner's pools fill. It is 0 if they take turns at the sockets.
func (c *Client) WarmUpDelay() time.Duration {
	if c.shared {
		return 0
	}
	return min(time.Duration(len(c.sockets))*30*time.Microsecond, 300*time.Millisecond)
}
