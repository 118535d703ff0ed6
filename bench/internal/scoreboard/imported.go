package scoreboard

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/table"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/trace"
)

// An Imported trace is described by the model, without being run.
type Imported struct {
	Subject
	*trace.Account
	Ideal  time.Duration `json:"ideal_ns"`
	Tokens int64         `json:"tokens"`
	Agents []*Agent      `json:"agents"` // by tokens, most first
}

// NewImported describes an import.
func NewImported(s *fixtures.Scenario, account *trace.Account) (*Imported, error) {
	plan, err := s.Plan()
	if err != nil {
		return nil, err
	}
	im := &Imported{subjectOf(s), account, plan.Ideal.Time, plan.Ideal.Totals.Usage.TotalTokens(), Agents(plan, plan.Ideal.Attempts)}
	slices.SortStableFunc(im.Agents, func(a, b *Agent) int { return cmp.Compare(b.Tokens, a.Tokens) })
	return im, nil
}

// Write implements the command's result.
func (im *Imported) Write(p *table.Page) {
	p.Title("%s: %s in %s, from %s; ideal time %s",
		im.Scenario, table.Count(im.Spans, "span"), table.Count(im.Traces, "trace"), im.Format, table.Time(im.Ideal))
	p.Say(
		fmt.Sprintf("Kept: %s and %s, of which %d failed.", table.Count(im.ModelCalls, "model call"), table.Count(im.ToolCalls, "tool call"), im.Failed),
		fmt.Sprintf("Dropped: %d that repeat deeper usage, %d that only wrap a sub-agent, %d exported twice, %d that are no call; all text.",
			im.RepeatedUsage, im.Wrappers, im.Duplicates, im.Other),
		fmt.Sprintf("Inferred: %s (after) and %s (wait).", table.Count(im.Orderings, "ordering"), table.Count(im.Waits, "untraced gap")),
	)
	const most = 40
	var rows [][]string
	for _, a := range im.Agents[:min(most, len(im.Agents))] {
		note := ""
		if slices.Contains(im.Suspects, a.Name) {
			note = "suspect"
		}
		rows = append(rows, []string{
			a.Name, number(a.Attempts), number(a.Tokens), fmt.Sprintf("%.0f%%", 100*float64(a.Tokens)/float64(max(1, im.Tokens))),
			fmt.Sprintf("%.0f%%", 100*a.CriticalShare), im.money(a.Cost), table.Known(a.Valued, a.Value), note,
		})
	}
	p.Table("agent|>calls|>tokens|>share|>critical path|>cost|>value|note", rows)
	lines := im.caveats()
	if len(im.Agents) > most {
		lines = append(lines, fmt.Sprintf("%d more agents are in --format json.", len(im.Agents)-most))
	}
	if im.Unmetered > 0 {
		lines = append(lines, fmt.Sprintf("The trace gives no usage for %s, so tokens and cost may be too low.", table.Count(im.Unmetered, "model call")))
	}
	if im.Untimed > 0 {
		lines = append(lines, fmt.Sprintf("The trace has missing or reversed times for %s, which so take no time.", table.Count(im.Untimed, "call")))
	}
	if len(im.Suspects) > 0 {
		lines = append(lines, "Suspect, for calling no tool and giving the same short answer again and again: "+table.List(im.Suspects, ", ")+".")
	}
	p.Say(lines...)
}

// ScenarioFile returns the imported scenario with comments that show where
// values and prices go.
func ScenarioFile(s *fixtures.Scenario) []byte {
	var head strings.Builder
	head.WriteString("# Imported from a trace by flowbench. Each \"after\" was inferred from the span tree and\n" +
		"# from time, and each \"wait\" is a gap that the trace does not explain. Correct them freely.\n")
	if !s.Valued() {
		head.WriteString("#\n# Values are missing. Add \"value: N\" to each task that delivers something, and\n" +
			"# \"did_work: false\" to each that does not; or import again with --value AGENT=N.\n")
	}
	models := s.Unpriced()
	if len(models) > 0 {
		head.WriteString("#\n# Prices are missing. Fill in dollars per million tokens, or import again with --prices FILE.\n# models:\n")
	}
	for _, model := range models {
		fmt.Fprintf(&head, "#   %s: {input: PRICE, output: PRICE}\n", strconv.Quote(model))
	}
	return append([]byte(head.String()), s.YAML()...)
}
