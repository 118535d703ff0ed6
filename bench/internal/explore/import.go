package explore

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/stats"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/trace"
	"github.com/flowbench/flowbench/ledger"
)

// Imported is the account of an import. Its time and its bill are the simulator's: nothing is run.
// Its suspects are the agents that may only look busy: they call no tool, and repeat one short answer.
type Imported struct {
	header
	*trace.Account
	Ideal  time.Duration    `json:"ideal_ns"`
	Tokens int64            `json:"tokens"`
	Cost   ledger.Money     `json:"cost_nanousd"`
	Agents []*outcome.Agent `json:"agents"` // by tokens, most first
	// Latency is nil for a single trace.
	Latency *outcome.Latency `json:"latency,omitempty"`

	scenario *fixtures.Scenario
	simulate string // the command that puts it under load, if it has several workflows
}

// Imported describes the import that made the scenario. It needs no engine.
func (e Experiment) Imported(account *trace.Account) (*Imported, error) {
	simulate, err := e.advice()
	if err != nil {
		return nil, err
	}
	s := e.Scenario
	tally := outcome.NewTally(s)
	plan, err := s.Plan(tally.Add)
	if err != nil {
		return nil, err
	}
	im := &Imported{header: e.header(), Account: account, scenario: s, simulate: simulate}
	figures := im.Figures(plan.Ideal)
	im.Ideal = figures.Ideal
	im.Tokens = figures.Tokens
	im.Cost = figures.Cost
	im.Latency = figures.Latency
	im.Agents = tally.Agents(&plan.Ideal)
	slices.SortStableFunc(im.Agents, func(a, b *outcome.Agent) int { return cmp.Compare(b.Tokens, a.Tokens) })
	return im, nil
}

// Write adds the result to a document.
func (im *Imported) Write(d *doc.Doc) {
	d.Title(fmt.Sprintf("%s: %s in %s, from %s; ideal time %s",
		im.Scenario, doc.Count(im.Spans, "span"), doc.Count(im.Traces, "trace"), im.Format, doc.Time(im.Ideal)))
	d.Say(im.steps()...)
	d.Table(im.fateTable())
	d.Table(im.agentTable())
	d.Table(im.modelTable())
	d.Say(im.remarks()...)
	if im.Latency != nil {
		d.Say(im.workflowRemarks()...)
		d.Code(im.simulate)
	}
}

// workflowRemarks leads up to the simulate command.
func (im *Imported) workflowRemarks() []string {
	lines := []string{"Each trace with calls is a workflow: " + describeLatency(im.Latency) + "."}
	if im.Latency.Succeeded < im.Latency.Workflows {
		lines = append(lines, "A workflow that did not recover from a failed call does not succeed, and is left out of the percentiles.")
	}
	lines = append(lines, sharesMeaning)
	if im.Undated > 0 {
		lines = append(lines, fmt.Sprintf("The start of %s is missing, and is taken to be time 0.", doc.Count(im.Undated, "workflow")))
	}
	arrivals := im.scenario.Arrivals
	if arrivals == nil {
		return append(lines, "All start at once; --keep-starts keeps their times. To draw them as a steady load, put your own rate in:")
	}
	last := arrivals.Times[len(arrivals.Times)-1]
	return append(lines, fmt.Sprintf("They arrive as recorded, over %s. To find the limit that this load needs:", doc.Time(last)))
}

// steps says what each stage of the import did.
func (im *Imported) steps() []string {
	steps := []string{im.readStep()}
	if len(im.Skipped) > 0 {
		names := doc.ListOf(im.Skipped, func(file trace.SkippedFile) string { return file.Name })
		steps = append(steps, "Left out, as they hold no spans: "+names+".")
	}
	return append(steps,
		im.keptStep(),
		fmt.Sprintf("Merged: %d recorded by a second writer, %d that repeat other spans' usage, %d exported twice.",
			im.Merged, im.RepeatedUsage, im.Duplicates),
		fmt.Sprintf("Dropped: %d that only wrap other calls, %d that are no call, and all prompts and answers.",
			im.Wrappers, im.Other),
		fmt.Sprintf("Inferred: %s (after) and %s (wait).",
			doc.Count(im.Orderings, "ordering"), doc.Count(im.Waits, "untraced gap")),
	)
}

func (im *Imported) readStep() string {
	read := "Read: " + doc.Count(len(im.Files), "file")
	if len(im.Dialects) > 0 {
		read += ", with attributes of " + strings.Join(im.Dialects, ", ")
	}
	passedOver := 0
	for _, file := range im.Files {
		passedOver += file.PassedOver
	}
	if passedOver > 0 {
		read += "; passed over " + doc.Count(passedOver, "line") + " with no span"
	}
	return read + "."
}

func (im *Imported) keptStep() string {
	kept := fmt.Sprintf("Kept: %s and %s, of which %d failed.",
		doc.Count(im.ModelCalls, "model call"), doc.Count(im.ToolCalls, "tool call"), im.Failed)
	if im.Recovered > 0 {
		kept += fmt.Sprintf(" The work recovered from %d of those.", im.Recovered)
	}
	if im.RemoteAgents > 0 {
		kept += fmt.Sprintf(" The tool calls include %s.", doc.Count(im.RemoteAgents, "remote agent"))
	}
	return kept
}

// fateTable says what became of each span. It names the trace only if there are several.
func (im *Imported) fateTable() doc.Table {
	table := doc.NewTable(
		doc.Name.Columns("trace", "span"),
		doc.Figure.Columns("tokens"),
		doc.Word.Columns("fate", "task"),
		doc.Remark.Columns("name"), // which can be of any length
	)
	first := 0
	if im.Traces == 1 {
		first = 1
	}
	table.Columns = table.Columns[first:]
	for _, f := range im.Fates {
		tokens := ""
		if f.Usage != (ledger.Usage{}) {
			tokens = number(f.Usage.TotalTokens())
		}
		row := []string{fmt.Sprintf("%.8s", f.Trace), f.Span, tokens, f.Why, f.Task, f.Name}
		table.Add(row[first:]...)
	}
	return table
}

func (im *Imported) agentTable() doc.Table {
	table := doc.NewTable(
		doc.Name.Columns("agent"),
		doc.Figure.Columns("calls", "tokens", "share", "critical path", "cost", "value"),
		doc.Remark.Columns("note"),
	)
	for _, a := range doc.FirstRows(im.Agents) {
		note := ""
		if slices.Contains(im.Suspects, a.Name) {
			note = "suspect"
		}
		share := float64(a.Tokens) / float64(max(1, im.Tokens))
		table.Add(a.Name, number(a.Attempts), number(a.Tokens), doc.Percent(share, 0), doc.Percent(a.CriticalShare, 0),
			outcome.FormatCost(a.Cost, a.Certainty), doc.Known(a.Valued, a.Value), note)
	}
	return table
}

func (im *Imported) modelTable() doc.Table {
	table := doc.NewTable(
		doc.Name.Columns("model"),
		doc.Figure.Columns("calls", "input", "cached", "output"),
		doc.Word.Columns("priced as"),
		doc.Remark.Columns("input / output, a million"),
	)
	for _, m := range doc.FirstRows(im.Models) {
		u := m.Usage
		input := u.InputTokens + u.Tokens // with those that the trace does not split
		cached := u.CacheReadTokens + u.CacheWriteTokens
		row := []string{cmp.Or(m.Model, "(not named)"), strconv.Itoa(m.Calls), number(input), number(cached), number(u.OutputTokens)}
		switch {
		case m.Rates != nil:
			table.Add(append(row, m.ListedAs, perMillion(m))...)
		case im.hasFlatRate():
			table.Add(append(row, "per_1k_tokens")...)
		default:
			table.Add(append(row, "no price")...)
		}
	}
	return table
}

// hasFlatRate reports whether per_1k_tokens prices all the tokens that no model's prices cover.
func (im *Imported) hasFlatRate() bool { return im.scenario.Rates.Per1KTokens > 0 }

func perMillion(m trace.ModelPrice) string {
	text := fmt.Sprintf("%v / %v", m.Rates.Input, m.Rates.Output)
	for _, tier := range m.Tiers {
		text += fmt.Sprintf("; above %d, %v / %v", tier.Above, tier.Input, tier.Output)
	}
	return text
}

func (im *Imported) remarks() (lines []string) {
	if im.Priced {
		lines = append(lines, fmt.Sprintf("Bill: %s, at the prices of the %s table.", im.total(im.Cost), im.PriceTable))
	}
	lines = append(lines, im.caveats()...)
	for _, m := range doc.FirstRows(im.Models) {
		if remark := im.priceRemark(m); remark != "" {
			lines = append(lines, remark)
		}
	}
	lines = append(lines, im.usageRemarks()...)
	if len(im.Agents) > doc.MostRows || len(im.Models) > doc.MostRows {
		lines = append(lines, fmt.Sprintf("The tables show %d rows at most; --format json has all.", doc.MostRows))
	}
	if im.Untimed > 0 {
		lines = append(lines, fmt.Sprintf("The trace has missing or reversed times for %s, which so take no time.", doc.Count(im.Untimed, "call")))
	}
	for _, file := range doc.FirstRows(stats.Filter(im.Files, func(file trace.File) bool { return len(file.Notes) > 0 })) {
		lines = append(lines, "The recording "+file.Name+": "+strings.Join(file.Notes, "; ")+".")
	}
	if len(im.Evaluations) > 0 && !im.Valued {
		lines = append(lines, "The trace has evaluations, and --value-attr NAME takes values from one: "+doc.List(im.Evaluations, ", ")+".")
	}
	if len(im.Suspects) > 0 {
		lines = append(lines, "Suspect, for calling no tool and giving the same short answer again and again: "+doc.List(im.Suspects, ", ")+".")
	}
	return lines
}

// priceRemark says why a model has no price, or only an estimate. It returns "" if there is nothing to say.
func (im *Imported) priceRemark(m trace.ModelPrice) string {
	fix := ""
	if m.Ambiguous {
		fix = "; choose one with --provider"
	}
	switch {
	case m.Rates == nil && im.hasFlatRate():
		return ""
	case m.Usage.Tokens > 0 && m.Rates != nil && !im.hasFlatRate():
		return fmt.Sprintf("No price for %s of %s, as the trace does not split them into input and output.",
			doc.Count(m.Usage.Tokens, "token"), m.Model)
	case m.Note == "" || m.Usage == (ledger.Usage{}):
		return ""
	case m.Model == "":
		return fmt.Sprintf("No price for %s, as the trace names no model for them; add one to those tasks.",
			doc.Count(m.Usage.TotalTokens(), "token"))
	case m.Rates == nil:
		return fmt.Sprintf("No price for %s: %s%s.", m.Model, m.Note, fix)
	}
	return fmt.Sprintf("The price of %s is an estimate: %s%s.", m.Model, m.Note, fix)
}

func (im *Imported) usageRemarks() (lines []string) {
	if im.ModelCalls == 0 {
		lines = append(lines, "The trace has no model call, so the time and the bill leave any out; switch on an instrumentor of your LLM client.")
	}
	if im.Unmetered > 0 {
		lines = append(lines, fmt.Sprintf("The trace gives no usage for %s, so tokens and cost may be too low.", doc.Count(im.Unmetered, "model call")))
	}
	if len(im.NearMisses) > 0 {
		lines = append(lines, "Some attributes were not read, so the bill may be wrong. If they mean what they seem to, add --attr "+
			strings.Join(im.NearMisses, ",")+" to read them.")
	}
	for _, u := range doc.FirstRows(im.Unexplained) {
		lines = append(lines, unexplainedRemark(u))
	}
	for _, reason := range slices.Sorted(maps.Keys(im.Estimates)) {
		lines = append(lines, fmt.Sprintf("An estimate, in %s: %s.", doc.Count(im.Estimates[reason], "call"), reason))
	}
	return lines
}

func unexplainedRemark(u trace.Unexplained) string {
	var tokens string
	switch usage := u.Usage; {
	case usage.TotalTokens() == 0:
		tokens = fmt.Sprintf("%d cached tokens", usage.CacheReadTokens+usage.CacheWriteTokens)
	case usage.Tokens > 0:
		tokens = fmt.Sprintf("%d tokens", usage.TotalTokens())
	default:
		tokens = fmt.Sprintf("%d input and %d output tokens", usage.InputTokens, usage.OutputTokens)
	}
	fate := "They are billed."
	if !u.Billed {
		fate = "They are not billed, as they may be a running total, so the cost may be too low."
	}
	return fmt.Sprintf("The agent %s has %s that no call under it explains. %s", u.Agent, tokens, fate)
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
	models := s.Coverage().UnpricedModels
	if len(models) > 0 && len(s.Rates.Models) == 0 {
		head.WriteString("#\n# Prices are missing. Fill in dollars per million tokens, or import again with --prices FILE.\n# models:\n")
	} else if len(models) > 0 {
		head.WriteString("#\n# Some prices are missing. Add these to models below, in dollars per million tokens.\n")
	}
	for _, model := range models {
		fmt.Fprintf(&head, "#   %s: {input: PRICE, output: PRICE}\n", strconv.Quote(model))
	}
	return append([]byte(head.String()), s.YAML()...)
}
