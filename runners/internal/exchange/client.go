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
	Plan *fixtures.Plan
	// Sockets are as many as there can be attempts in flight.
	Sockets []*sockets.Socket
	// Traffic is what has been sent and read since Reset.
	Traffic *audit.Traffic
	// Paced has the limits, by model, that the runner must hold its calls to. It is
	// empty unless the scenario has pace, and a task calls a model with rate limits.
	Paced map[string]sockets.Limits
	// Hedged is set if any task has a hedge.
	Hedged bool
	// WarmingUp may be set between runs. Every request then asks for [Client.WarmUpDelay] in
	// place of its task's delay.
	WarmingUp bool

	numbers   map[string]uint64 // by which the responder knows the models that have limits
	exchanges []Exchange        // by socket
	summary   Exchange          // on a blocking socket that no runner sees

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
		Plan:      plan,
		Sockets:   all[:width],
		Paced:     map[string]sockets.Limits{},
		numbers:   map[string]uint64{},
		Hedged:    hedged,
		Traffic:   audit.NewTraffic(plan),
		exchanges: make([]Exchange, width),
		shared:    width < len(plan.Steps) || hedged,
	}
	for i, socket := range c.Sockets {
		c.exchanges[i] = Exchange{client: c, Socket: socket, Index: i}
	}
	c.summary = Exchange{client: c, Socket: all[width], Index: width}
	if err := c.setLimits(responder); err != nil {
		return nil, err
	}
	return c, nil
}

// Reset makes the client ready for a run.
func (c *Client) Reset() {
	c.Traffic.Reset()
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

// WarmUpDelay is long enough for all the tasks to be in flight at once, so that
// a runner's pools fill. It is 0 if they take turns at the sockets.
func (c *Client) WarmUpDelay() time.Duration {
	if c.shared {
		return 0
	}
	return min(time.Duration(len(c.Sockets))*30*time.Microsecond, 300*time.Millisecond)
}

// setLimits numbers the models that can refuse a call, and gives the responder their limits, in
// place of those of any earlier plan.
func (c *Client) setLimits(responder *sockets.Responder) error {
	s := c.Plan.Scenario
	var all []sockets.Limits
	for name, m := range s.Models {
		if !m.CanRefuse() {
			continue
		}
		limits := m.Limits()
		calls := func(t fixtures.Task) bool { return t.Model == name || t.Fail != nil && t.Fail.Model == name }
		if s.Pace && m.RateLimited() && slices.ContainsFunc(s.Tasks, calls) {
			limits.Grace = audit.Grace
			c.Paced[name] = limits
		}
		all = append(all, limits)
		c.numbers[name] = uint64(len(all))
	}
	return responder.SetLimits(all...)
}
