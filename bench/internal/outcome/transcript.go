package outcome

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// Transcript returns the lines that tell one workflow's calls, in the order of their sending. They quote its prompts.
func (r *Record) Transcript(arrival int) []string {
	w := r.Workflows[arrival]
	lines := []string{fmt.Sprintf("Workflow %d took %s, and earned %d.", arrival, doc.Time(w.latency()), w.Value)}
	if w.Unvalued {
		lines[0] = fmt.Sprintf("Workflow %d took %s.", arrival, doc.Time(w.latency()))
	}
	if w.Err != nil {
		lines[0] = fmt.Sprintf("Workflow %d failed after %s: %s", arrival, doc.Time(w.latency()), excerpt(w.Err.Error()))
	}
	unattributed := 0
	for _, c := range r.Calls {
		if c.Arrival == arrival {
			lines = append(lines, Transcribe(c, w.Arrived)...)
		}
		unattributed += int(oneIf(c.Arrival < 0))
	}
	if unattributed > 0 {
		lines = append(lines, "The run also has "+doc.Count(unattributed, "call")+" with no workflow's context.")
	}
	for line := range strings.Lines(w.Output) {
		lines = append(lines, "printed   "+strings.TrimSuffix(line, "\n"))
	}
	return lines
}

// Transcribe returns the lines that tell one call. Its start is counted from that time.
func Transcribe(c provider.Call, from time.Duration) []string {
	head := fmt.Sprintf("at %s, %s", doc.Time(c.Sent-from), cmp.Or(c.Agent, "no agent"))
	took := doc.Time(c.Ended - c.Sent)
	switch {
	case c.Tool != "":
		return []string{fmt.Sprintf("%s uses the tool %s: %s", head, c.Tool, took)}
	case c.Status != http.StatusOK:
		return []string{fmt.Sprintf("%s calls %s: %s, error %d %s", head, c.Model, took, c.Status, excerpt(c.Problem))}
	case c.Free:
		return []string{head + " makes a free call"}
	case c.Untimed:
		took += " (not fully known)"
	}
	lines := []string{
		fmt.Sprintf("%s calls %s: %s, %d tokens in (%d cached), %d out", head, c.Model, took, c.Usage.InputTokens, c.Usage.CacheReadTokens, c.Usage.OutputTokens),
		fmt.Sprintf("  asked   %q", c.Asked),
		fmt.Sprintf("  said    %q", c.Said),
		"  by      " + describeAnswerer(c),
	}
	if c.Difference != "" {
		lines = append(lines, "  differs "+c.Difference)
	}
	return lines
}

func describeAnswerer(c provider.Call) string {
	switch {
	case c.IsReplayed() && c.Why != "":
		return "the recording " + c.Recording + ", loosely: " + c.Why
	case c.IsReplayed():
		return "the recording " + c.Recording
	case c.Recording != "":
		return "neither a rule nor a recording; the nearest is " + c.Recording + ": " + c.Why
	case c.Why != "":
		return "neither a rule nor a recording: " + c.Why
	case c.Reply == nil:
		return "no rule; it is made up"
	}
	return describeSource(c)
}
