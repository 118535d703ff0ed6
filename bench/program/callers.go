package program

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// mostAgents can be read, and told apart in a comment.
const mostAgents = 40

// callers adds the calls up by agent and model, in the order in which a workflow comes to them.
// Where there are too many to read, as when each tenant is an agent, it goes by the model alone.
func (o *record) callers() []samples.Caller {
	callers := o.callersBy(func(c provider.Call) string { return c.Agent })
	if len(callers) > mostAgents {
		return o.callersBy(func(provider.Call) string { return "" })
	}
	return callers
}

func (o *record) callersBy(agentOf func(provider.Call) string) []samples.Caller {
	type key struct{ agent, model string }
	type sums struct {
		samples.Caller
		start, took float64 // a sum of durations could overflow
	}
	byKey := map[key]*sums{}
	for _, c := range o.calls {
		k := key{agentOf(c), c.Model}
		if c.Tool != "" {
			k.model = "the tool " + c.Tool
		}
		s := byKey[k]
		if s == nil {
			s = &sums{Caller: samples.Caller{Agent: k.agent, Model: k.model}}
			byKey[k] = s
		}
		s.Abandoned += oneIf(c.Abandoned)
		s.Unclosed += oneIf(c.Unclosed)
		if c.Status != http.StatusOK {
			s.Refused += oneIf(c.Refused)
			s.Failed += oneIf(!c.Refused)
			continue
		}
		s.Answered++
		s.Input += c.Usage.InputTokens
		s.Cached += c.Usage.CacheReadTokens
		s.Output += c.Usage.OutputTokens
		s.Cost += c.Cost
		s.took += float64(c.Ended - c.Sent)
		if c.Arrival >= 0 {
			s.start += float64(c.Sent - o.workflows[c.Arrival].Arrived)
		}
	}
	var callers []samples.Caller
	for _, s := range byKey {
		s.Start = time.Duration(s.start / float64(max(1, s.Answered)))
		s.Took = time.Duration(s.took / float64(max(1, s.Answered)))
		callers = append(callers, s.Caller)
	}
	slices.SortFunc(callers, func(a, b samples.Caller) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Model, b.Model))
	})
	return callers
}
