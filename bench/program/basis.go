package program

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// basis returns what the run's figures rest on, for the gate to compare with another run's.
func (s *subject) basis(o *record) *samples.Basis {
	answered := o.callsWhere(isAnswered)
	replies := nameReplies(answered, len(o.workflows))
	b := &samples.Basis{
		Scenario: s.file,
		Seed:     *cmp.Or(s.scenario.Seed, new(int64(1))),
		Calls:    o.groupCalls(answered, replies),
		Gaps:     append(s.gaps(o), varyingReplyGaps(answered, replies)...),
	}
	seen := map[uint32]bool{}
	for _, c := range answered {
		if !seen[c.Prompt] {
			seen[c.Prompt] = true
			b.Prompts += c.Prompt // a sum, so that their order does not matter
		}
	}
	if !isPaired() {
		b.Binary, b.Tests = codeChecksums()
	}
	return b
}

// codeChecksums returns those of this binary, and of the package's test files.
var codeChecksums = sync.OnceValues(func() (binary, tests uint32) {
	executable, _ := os.Executable()
	testFiles, _ := filepath.Glob("*_test.go")
	return checksumOf(executable), checksumOf(testFiles...)
})

// checksumOf passes over files that cannot be read, and is 0 for none.
func checksumOf(paths ...string) uint32 {
	sum := crc32.NewIEEE()
	for _, path := range paths {
		if file, err := os.Open(path); err == nil {
			_, _ = io.Copy(sum, file)
			_ = file.Close()
		}
	}
	return sum.Sum32()
}

func (o *record) groupCalls(calls []provider.Call, replies map[*fixtures.Reply]string) []samples.CallGroup {
	agents := map[string]bool{}
	opened := map[int]time.Duration{} // by arrival
	for _, c := range slices.Backward(o.calls) {
		agents[c.Agent] = true
		opened[c.Arrival] = c.Sent
	}
	values := settingValues(calls)

	var groups []samples.CallGroup
	type key struct {
		agent, model, reply, settings string
		opening                       bool
	}
	index := map[key]int{}
	for _, c := range calls {
		g := samples.CallGroup{Model: c.Model, Reply: replies[c.Reply], Opening: c.Arrival >= 0 && c.Sent == opened[c.Arrival]}
		if len(agents) <= mostAgents {
			g.Agent = c.Agent
		}
		for _, setting := range c.Settings {
			g.Settings = append(g.Settings, describeSetting(setting, len(values[setting.Key])))
		}
		k := key{g.Agent, g.Model, g.Reply, strings.Join(g.Settings, "\n"), g.Opening}
		if _, known := index[k]; !known {
			index[k] = len(groups)
			g.Rule = describeSource(c)
			groups = append(groups, g)
		}
		group := &groups[index[k]]
		group.Count++
		group.ByText = group.ByText || fromFunction(c) || c.Reply != nil && c.Reply.Contains != ""
	}
	return groups
}

func fromFunction(c provider.Call) bool { return c.Reply != nil && c.Rule == 0 }

func describeSource(c provider.Call) string {
	switch {
	case c.Reply == nil:
		return "the default answer"
	case fromFunction(c):
		return fmt.Sprintf("the reply function's %.30q", c.Reply.Text+toolOf(c.Reply))
	}
	return "reply " + describeRule(c.Rule, c.Reply)
}

// describeRule gives its number, and what it matches.
func describeRule(number int, rule *fixtures.Reply) string {
	if matches := cmp.Or(rule.Contains, rule.Agent, rule.Model); matches != "" {
		return fmt.Sprintf("number %d (%.40q)", number, matches)
	}
	return fmt.Sprintf("number %d", number)
}

func toolOf(reply *fixtures.Reply) string {
	if reply.ToolCall == nil {
		return ""
	}
	return reply.ToolCall.Name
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
			answer := *c.Reply
			answer.Model, answer.Agent, answer.Contains = "", "", ""
			text, _ := json.Marshal(answer) // a valid reply always marshals
			names[c.Reply] = strconv.FormatUint(uint64(crc32.ChecksumIEEE(text)), 16)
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

// settingValues returns the different values of each key.
func settingValues(calls []provider.Call) map[string]map[string]bool {
	values := map[string]map[string]bool{}
	for _, c := range calls {
		for _, setting := range c.Settings {
			if values[setting.Key] == nil {
				values[setting.Key] = map[string]bool{}
			}
			values[setting.Key][setting.Value] = true
		}
	}
	return values
}

// identifiers are the settings whose values only name something, and may be new in each run.
var identifiers = []string{"user", "safety_identifier", "prompt_cache_key", "metadata", "seed"}

// describeSetting writes key=value, with as much of the value as can be compared between two runs.
// values is how many different ones the key has.
func describeSetting(s provider.Setting, values int) string {
	const mostValues, longest = 16, 60
	top, _, _ := strings.Cut(s.Key, ".")
	isIdentifier := slices.Contains(identifiers, top)
	value := s.Value
	number, err := strconv.ParseFloat(value, 64)
	switch {
	case isIdentifier && values == 1:
		value = "(one value)"
	case isIdentifier || values > mostValues && err != nil:
		value = "(many values)"
	case values > mostValues:
		value = "about " + samples.Format(doc.Significant(number, 1), "")
	case len(value) > longest:
		value = fmt.Sprintf("%.*s… (%08x)", longest, value, crc32.ChecksumIEEE([]byte(value)))
	}
	return s.Key + "=" + value
}
