package outcome

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// basis returns what the run's figures rest on, for the gate to compare with another run's:
// which scripted replies answered, which settings were ignored, and what was left out.
func (r *Record) basis(file string) *samples.Basis {
	answered := stats.Filter(r.Calls, isAnswered)
	replies := nameReplies(answered, len(r.Workflows))
	b := &samples.Basis{
		Scenario: file,
		Seed:     SeedOf(r.Scenario),
		Provider: provider.Revision,
		Script:   checksum(r.Scenario.Replies),
		Calls:    r.groupCalls(answered, replies),
		Gaps:     append(r.gaps(), varyingReplyGaps(answered, replies)...),
	}
	b.Command = r.Command != nil
	if sketches := r.sketches(); len(sketches) <= mostAgents {
		b.Sketches = sketches
	}
	b.Recordings = pathsOf(r.Recordings)
	seen := map[uint32]bool{}
	for _, c := range answered {
		if !seen[c.Prompt] {
			seen[c.Prompt] = true
			b.Prompts += c.Prompt // a sum, so that their order does not matter
		}
	}
	return b
}

// sketches returns those of the agents that were named by their instructions.
func (r *Record) sketches() map[string]string {
	sketches := map[string]string{}
	for _, c := range r.Calls {
		if c.Sketch != "" {
			sketches[c.Agent] = string(c.Sketch)
		}
	}
	return sketches
}

func (r *Record) groupCalls(calls []provider.Call, replies map[*fixtures.Reply]string) []samples.CallGroup {
	agents := map[string]bool{}
	opened := map[int]time.Duration{} // by arrival
	for _, c := range slices.Backward(r.Calls) {
		agents[c.Agent] = true
		opened[c.Arrival] = c.Sent
	}
	values := settingValues(calls)

	groupOf := func(c provider.Call) samples.CallGroup {
		g := samples.CallGroup{Model: c.Model, Reply: replies[c.Reply], Opening: c.Arrival >= 0 && c.Sent == opened[c.Arrival]}
		if c.IsReplayed() { // all are one reply: which of them answers is left to chance, and recordingGaps has those that fit badly
			g.Reply = "recorded"
		}
		if len(agents) <= mostAgents {
			g.Agent = c.Agent
		}
		if c.Reply != nil && c.Reply.Effort != "" {
			g.Effort = c.Effort
		}
		for _, setting := range c.Settings {
			g.Settings = append(g.Settings, describeSetting(setting, len(values[setting.Key])))
		}
		return g
	}
	var groups []samples.CallGroup
	for _, alike := range stats.GroupBy(calls, func(c provider.Call) string { return fmt.Sprintf("%#v", groupOf(c)) }) {
		g := groupOf(alike[0])
		g.Rule = describeSource(alike[0])
		g.ByText = slices.ContainsFunc(alike, chosenByText)
		g.Count = int64(len(alike))
		groups = append(groups, g)
	}
	return groups
}

func chosenByText(c provider.Call) bool {
	return fromFunction(c) || c.Reply != nil && cmp.Or(c.Reply.Contains, c.Reply.Schema, c.Reply.Offers) != ""
}

func fromFunction(c provider.Call) bool { return c.Reply != nil && c.Rule == 0 }

func describeSource(c provider.Call) string {
	switch {
	case c.IsReplayed():
		return "a recording"
	case c.Reply == nil:
		return "the default answer"
	case fromFunction(c):
		return fmt.Sprintf("the reply function's %.30q", c.Reply.Text+toolOf(c.Reply))
	}
	return "reply " + describeRule(c.Rule, c.Reply)
}

// describeRule gives its number, and what it matches.
func describeRule(number int, rule *fixtures.Reply) string {
	if matches := matchOf(rule); matches != "" {
		return fmt.Sprintf("number %d (%.40q)", number, matches)
	}
	return fmt.Sprintf("number %d", number)
}

// matchOf returns the most telling of what a rule matches by, or "" if it matches all.
func matchOf(rule *fixtures.Reply) string {
	turn := ""
	if rule.Turn > 0 {
		turn = "turn " + strconv.Itoa(rule.Turn)
	}
	return cmp.Or(rule.Contains, rule.Schema, rule.Offers, rule.Agent, rule.Effort, turn, rule.Model)
}

func toolOf(reply *fixtures.Reply) string {
	if calls := reply.Calls(); len(calls) > 0 {
		return calls[0].Name
	}
	return ""
}

func checksum[T fixtures.Reply | []fixtures.Reply](replies T) uint32 {
	text, _ := json.Marshal(replies) // a valid reply always marshals
	return crc32.ChecksumIEEE(text)
}

// varyingPrefix starts the name that a function's replies share, if it makes them anew for each request.
const varyingPrefix = "varying "

// nameReplies names each reply by what it says. So a rule keeps its name when it is moved or its
// match is reworded, and loses it when its answer is edited.
func nameReplies(calls []provider.Call, workflows int) map[*fixtures.Reply]string {
	names := map[*fixtures.Reply]string{}
	firstArrival := map[string]int{}
	recurs := map[string]bool{} // in another workflow
	for _, c := range calls {
		if c.Reply == nil {
			continue
		}
		if names[c.Reply] == "" {
			names[c.Reply] = strconv.FormatUint(uint64(checksum(c.Reply.Answer())), 16)
		}
		name := names[c.Reply]
		if _, seen := firstArrival[name]; !seen {
			firstArrival[name] = c.Arrival
		}
		if c.Arrival != firstArrival[name] || c.Arrival < 0 || workflows == 1 {
			recurs[name] = true
		}
	}
	const mostFixedReplies = 100
	for _, c := range calls {
		if fromFunction(c) && (!recurs[names[c.Reply]] || len(recurs) > mostFixedReplies) {
			names[c.Reply] = varyingPrefix + toolOf(c.Reply)
		}
	}
	return names
}

// varyingReplyGaps gives the length of the replies that have no name of their own. Only that can show an edit to them.
func varyingReplyGaps(calls []provider.Call, replies map[*fixtures.Reply]string) []samples.Gap {
	var count, tokens float64
	for _, c := range calls {
		if strings.HasPrefix(replies[c.Reply], varyingPrefix) {
			count++
			tokens += float64(c.Usage.OutputTokens)
		}
	}
	if count == 0 {
		return nil
	}
	return []samples.Gap{{
		Kind: samples.Unscripted, Measure: "tokens a reply", Amount: tokens / count, Inverse: true,
		What: "the reply function's answers are shorter", Fix: "change that function in a commit of its own",
	}}
}

// mostAgents bounds the lines that a benchmark prints. With more agents, their names are left out.
const mostAgents = 40

// callers adds the calls up by agent and model, in the order in which a workflow comes to them.
// Where there are too many to read, as when each tenant is an agent, it goes by the model alone.
func (r *Record) callers() []samples.Caller {
	callers := r.callersBy(func(c provider.Call) string { return c.Agent })
	if len(callers) > mostAgents {
		return r.callersBy(func(provider.Call) string { return "" })
	}
	return callers
}

func (r *Record) callersBy(agentOf func(provider.Call) string) (callers []samples.Caller) {
	callerOf := func(c provider.Call) samples.Caller {
		if c.Tool != "" {
			return samples.Caller{Agent: agentOf(c), Model: "the tool " + c.Tool}
		}
		return samples.Caller{Agent: agentOf(c), Model: c.Model}
	}
	for _, calls := range stats.GroupBy(r.Calls, callerOf) {
		callers = append(callers, r.addUp(callerOf(calls[0]), calls))
	}
	slices.SortFunc(callers, func(a, b samples.Caller) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Model, b.Model))
	})
	return callers
}

// addUp returns the caller with the figures of its calls.
func (r *Record) addUp(caller samples.Caller, calls []provider.Call) samples.Caller {
	var attributed int
	var start, took float64 // a sum of durations could overflow
	for _, c := range calls {
		caller.Abandoned += oneIf(c.Abandoned)
		caller.Unclosed += oneIf(c.Unclosed)
		if c.Status != http.StatusOK {
			caller.Refused += oneIf(c.Refused)
			caller.Failed += oneIf(!c.Refused)
			continue
		}
		caller.Answered++
		caller.Input += c.Usage.InputTokens
		caller.Cached += c.Usage.CacheReadTokens
		caller.Output += c.Usage.OutputTokens
		caller.Cost += c.Cost
		took += float64(c.Ended - c.Sent)
		if c.Arrival >= 0 {
			attributed++
			start += float64(c.Sent - r.Workflows[c.Arrival].Arrived)
		}
	}
	caller.Start = time.Duration(start / float64(max(1, attributed)))
	caller.Took = time.Duration(took / float64(max(1, caller.Answered)))
	return caller
}
