package route

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/ledger"
)

var outcomeColumns = []string{"task", "model", "success", "cost", "seconds"}

// WriteOutcomes writes a ledger's entries as the table that "flowbench route" reads: a row for
// each answer of a model, and a column for each label. The ledger may be a router's or any flow's.
//
// A row's cost is that of its attempt with its calls, and is empty if it is not fully known. An
// attempt succeeds if it completed and was not rejected. Checks, cancelled attempts and outages
// have no row. Outside a router, an outage is a failure that was refused or used nothing.
func WriteOutcomes(w io.Writer, entries []ledger.Entry) error {
	answers := answersIn(entries)
	if len(answers) == 0 {
		return errors.New("route: no entry is an attempt with a model and an outcome; " +
			"give the entries of a ledger from ledger.New that a router or a flow has billed")
	}
	keys := map[string]bool{}
	for _, a := range answers {
		for key := range a.Labels {
			keys[key] = true
		}
	}
	delete(keys, tryLabel)
	labels := slices.Sorted(maps.Keys(keys))

	header := slices.Clone(outcomeColumns)
	for _, key := range labels {
		if slices.Contains(outcomeColumns, strings.ToLower(key)) {
			key = "label " + key
		}
		header = append(header, asText(key))
	}
	rows := [][]string{header}
	for _, a := range answers {
		rows = append(rows, a.row(labels))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// An answer is an attempt, and its totals with its calls.
type answer struct {
	*ledger.Entry
	totals ledger.Totals
}

func answersIn(entries []ledger.Entry) []*answer {
	var answers []*answer
	bySerial := map[int64]*answer{}
	for i := range entries {
		if e := &entries[i]; !e.Call {
			a := &answer{Entry: e}
			a.totals.Add(e)
			answers = append(answers, a)
			bySerial[e.Serial] = a
		}
	}
	for i := range entries {
		if e := &entries[i]; e.Parent != 0 && bySerial[e.Parent] != nil {
			bySerial[e.Parent].totals.Add(e)
		}
	}
	return slices.DeleteFunc(answers, func(a *answer) bool { return !a.counts() })
}

func (a *answer) model() string { return cmp.Or(a.Labels[tryLabel], a.Model) }

func (a *answer) counts() bool {
	switch {
	case a.model() == "" || a.Labels[checkLabel] != "":
		return false
	case a.Outcome == ledger.Failed:
		return a.Labels[tryLabel] == "" && !a.Refused && a.totals.Usage != ledger.Usage{}
	}
	return a.Outcome == ledger.Completed
}

func (a *answer) row(labels []string) []string {
	cost := ""
	if a.totals.Certainty().IsExact() {
		cost = strings.TrimPrefix(a.totals.Cost.String(), "$")
	}
	success := a.Outcome == ledger.Completed && !a.Rejected
	seconds := strconv.FormatFloat((a.End - a.Start).Seconds(), 'f', -1, 64)
	row := []string{asText(a.Task), asText(a.model()), strconv.FormatBool(success), cost, seconds}
	for _, key := range labels {
		row = append(row, asText(a.Labels[key]))
	}
	return row
}

// asText keeps a spreadsheet from running a name as a formula.
func asText(name string) string {
	if name != "" && strings.ContainsRune("=+-@\t\r", rune(name[0])) {
		return "'" + name
	}
	return name
}
