package verdict

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// writePrograms says, once for each program whose calls made it fail, what that costs and whose they are.
func (v View) writePrograms(p *doc.Doc) {
	written := map[string]bool{}
	for _, row := range v.Failing() {
		name := v.name(row)
		if row.Callers == nil || written[name] || !v.All && len(written) == mostRows {
			continue
		}
		written[name] = true
		var lines []string
		for _, caller := range row.Callers {
			lines = append(lines, describeCaller(caller))
		}
		p.Say(name + ": " + v.describeHeadlines(row) + ". These calls changed:")
		p.Code(lines...)
	}
}

// describeHeadlines gives the cost and the p95 of the row's program, after the row itself if neither has regressed.
func (v View) describeHeadlines(worst *Row) string {
	var clauses []string
	regressed := false
	for _, row := range v.Rows {
		if v.name(row) == v.name(worst) && isHeadline(row) && row.Old != nil && row.New != nil {
			clauses = append(clauses, describeMove(row))
			regressed = regressed || row.Fails
		}
	}
	if !regressed {
		clauses = slices.Insert(clauses, 0, describeMove(worst))
	}
	return strings.Join(clauses, ", and ")
}

func describeMove(row *Row) string {
	before := figure(row.Old, row.Unit)
	after := figure(row.New, row.Unit)
	subject := row.Unit
	switch row.Unit {
	case samples.WorkflowP95:
		subject = "the p95"
	case samples.Cost:
		subject = "the cost of a run"
		before = meanCost(*row.Old)
		after = meanCost(*row.New)
	}
	if before == after {
		return subject + " stays at " + before
	}
	return subject + " goes from " + before + " to " + after
}

func describeCaller(c CallerChange) string {
	who := c.Model
	if c.Agent != "" {
		who = c.Agent + " on " + c.Model
	}
	var changes []string
	for _, figure := range c.Figures {
		changes = append(changes, describeFigure(figure))
	}
	return who + ": " + strings.Join(changes, ", ")
}

func describeFigure(f FigureChange) string {
	fromTo := func(format string, write func(float64) string) string {
		return fmt.Sprintf(format, write(f.Old)+" -> "+write(f.New))
	}
	switch f.Name {
	case CallerCalls:
		return fromTo("%s calls", meanCount)
	case CallerRefused:
		return fromTo("%s refused", meanCount)
	case CallerFailed, CallerAbandoned, CallerUnclosed:
		return fromTo("%s "+string(f.Name), meanCount)
	case CallerInput:
		return fromTo("%s input tokens a call", meanCount)
	case CallerOutput:
		return fromTo("%s output tokens a call", meanCount)
	case CallerCached:
		return fromTo("%s of the input cached", func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) })
	case CallerStart:
		return fromTo("starts %s into the workflow", doc.Time)
	case CallerTook:
		return fromTo("takes %s", doc.Time)
	}
	return fromTo("%s", meanCost)
}

// meanCount keeps a decimal only where it matters.
func meanCount(mean float64) string {
	if mean < 30 {
		return strconv.FormatFloat(math.Round(10*mean)/10, 'f', -1, 64)
	}
	return strconv.FormatFloat(mean, 'f', 0, 64)
}

// meanCost drops the digits that only averaging made.
func meanCost(nanodollars float64) string {
	return samples.Format(doc.Significant(nanodollars, 4), samples.Cost)
}
