package verdicts

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/bench/internal/judge/verdict"
	"github.com/flowbench/flowbench/bench/internal/show/table"
	"github.com/flowbench/flowbench/ledger"
)

// writeCallers says, once for each program that fails, whose calls changed.
func (v View) writeCallers(p *table.Page, failing []*verdict.Row) {
	written := map[string]bool{}
	for _, row := range failing {
		name := v.name(row)
		if len(row.Callers) == 0 || written[name] || !v.All && len(written) == mostRows {
			continue
		}
		written[name] = true
		var lines []string
		for _, caller := range row.Callers {
			lines = append(lines, describeCaller(caller))
		}
		p.Say("The calls that changed in " + name + ":")
		p.Code(lines...)
	}
}

func describeCaller(c verdict.CallerChange) string {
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

func describeFigure(f verdict.FigureChange) string {
	fromTo := func(format string, write func(float64) string) string {
		return fmt.Sprintf(format, write(f.Old)+" -> "+write(f.New))
	}
	switch f.Name {
	case verdict.CallerCalls:
		return fromTo("%s calls", meanCount)
	case verdict.CallerRefused:
		return fromTo("%s refused", meanCount)
	case verdict.CallerInput:
		return fromTo("%s input tokens a call", meanCount)
	case verdict.CallerOutput:
		return fromTo("%s output tokens a call", meanCount)
	case verdict.CallerCached:
		return fromTo("%s of the input cached", func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) })
	case verdict.CallerStart:
		return fromTo("starts %s into the workflow", table.Time)
	case verdict.CallerTook:
		return fromTo("takes %s", table.Time)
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
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(nanodollars, 'g', 4, 64), 64)
	return ledger.Money(math.Round(rounded)).String()
}
