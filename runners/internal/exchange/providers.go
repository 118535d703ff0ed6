package exchange

import (
	"cmp"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/runners/internal/audit"
)

// A provider is how the responder knows a model that can refuse a call. The zero
// value stands for all other models, so the numbers start at 1.
type provider struct{ number, capacity uint32 }

// rateLimitsOf returns the limits of the rate-limited models that tasks call.
func rateLimitsOf(s *fixtures.Scenario) map[string]sockets.RateLimits {
	var grace time.Duration
	if s.Pace {
		grace = audit.Grace
	}
	limits := map[string]sockets.RateLimits{}
	add := func(name string) {
		if m := s.Models[name]; m.RPM > 0 || m.TPM > 0 {
			limits[name] = sockets.RateLimits{RPM: m.RPM, TPM: m.TPM, Burst: cmp.Or(m.Burst, time.Minute), Grace: grace}
		}
	}
	for i := range s.Tasks {
		task := &s.Tasks[i]
		add(task.Model)
		if task.Fail != nil {
			add(task.Fail.Model)
		}
	}
	return limits
}

// introduceProviders numbers the models that can refuse a call, and gives the
// responder their rate limits, in place of those of any earlier plan.
func (c *Client) introduceProviders(responder *sockets.Responder) error {
	capacities := c.plan.Scenario.Capacity
	c.providers = map[string]provider{}
	introduce := func(model string) {
		if _, known := c.providers[model]; !known {
			c.providers[model] = provider{number: uint32(len(c.providers) + 1), capacity: uint32(capacities[model])}
		}
	}
	for model := range capacities {
		introduce(model)
	}
	byNumber := map[uint32]sockets.RateLimits{}
	for model, limits := range c.rateLimits {
		introduce(model)
		byNumber[c.providers[model].number] = limits
	}
	return responder.SetRateLimits(byNumber)
}

// Paced returns the limits, by model, that the runner must hold its calls to. It is
// empty unless the scenario has pace, and a task calls a model with rate limits.
func (c *Client) Paced() map[string]sockets.RateLimits {
	if !c.plan.Scenario.Pace {
		return nil
	}
	return c.rateLimits
}

// Hedged reports whether any task has a hedge.
func (c *Client) Hedged() bool { return c.hedged }
