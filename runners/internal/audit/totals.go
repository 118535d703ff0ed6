package audit

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/ledger"
)

// checkTotals checks that the totals, with their events and fees, follow from
// the run's own attempts.
func (a *Auditor) checkTotals() error {
	var want ledger.Totals
	for i := range a.record.Attempts {
		e := &a.record.Attempts[i]
		want.Add(e)
		if a.plan.Step(e.ID) != a.plan.Summary { // which runs outside the scheduler
			a.countEvents(&want.Events, e)
		}
	}
	want.Fees = fees(&a.plan.Scenario.Rates, want.Events)
	want.Cost += want.Fees
	if difference := Difference(a.record.Totals, want); difference != "" {
		return Wrong("its totals do not follow from its attempts: %s", difference)
	}
	return nil
}

// countEvents adds the events that the rules give an attempt.
func (a *Auditor) countEvents(events *ledger.Events, e *ledger.Entry) {
	events.Push++
	if !e.Unstarted {
		events.Pull++
		events.Async++
		events.Pop++
	}
	switch {
	case a.statusOf(e) == sockets.OK: // even if it was then cancelled in review
		events.Complete++
	case e.Outcome == ledger.Failed:
		events.Error++
	default:
		events.Cancel++
	}
}

func fees(rates *ledger.Rates, events ledger.Events) ledger.Money {
	return ledger.Money(events.Push)*rates.Push +
		ledger.Money(events.Pull)*rates.Pull +
		ledger.Money(events.Async)*rates.Async +
		ledger.Money(events.Pop)*rates.Pop
}

// compareWithSimulator holds the totals to those of the ideal run. Where a
// near-tie can change them, a difference is only a warning.
func (a *Auditor) compareWithSimulator() error {
	a.findings.Warning = ""
	if a.record.Interrupted {
		return nil // the simulator ran to the end
	}
	switch difference := Difference(a.record.Totals, a.plan.Ideal.Totals); {
	case difference == "":
	case a.plan.TimingDependent:
		a.findings.Warning = "timing made the run differ from the simulator: " + difference
	default:
		return Wrong("its totals are not the simulator's: %s", difference)
	}
	return nil
}

// CheckJobs checks that each job of a dispatch ran once. It is given how often each did.
func CheckJobs(runs []int32) error {
	for job, times := range runs {
		if times != 1 {
			return Wrong("it ran job %d %d times", job, times)
		}
	}
	return nil
}

// CheckJobTotals checks the bill of a dispatch of that many jobs. A job reports
// no usage and earns nothing.
func CheckJobTotals(totals ledger.Totals, jobs int, rates *ledger.Rates) error {
	n := int64(jobs)
	want := ledger.Totals{
		Attempts:  n,
		Completed: n,
		Unmetered: n,
		Events:    ledger.Events{Push: n, Pull: n, Async: n, Pop: n, Complete: n},
	}
	want.Fees = fees(rates, want.Events)
	want.Cost = ledger.Money(n)*rates.PerAttempt + want.Fees
	if difference := Difference(totals, want); difference != "" {
		return Wrong("its totals do not follow from its jobs: %s", difference)
	}
	return nil
}

// CheckIdeal is for tests, on a scenario with no near-tie. It checks that a run
// has the totals and the entries of the ideal one, apart from the entries' times
// and order. Unlike [Auditor.Check] it simulates that run again, and it allocates.
func CheckIdeal(plan *fixtures.Plan, totals ledger.Totals, attempts []ledger.Entry) error {
	if difference := Difference(totals, plan.Ideal.Totals); difference != "" {
		return Wrong("its totals are not the simulator's: %s", difference)
	}
	want := untimed(plan.IdealAttempts())
	if len(attempts) != len(want) {
		return Wrong("it has %d entries, and the simulator %d", len(attempts), len(want))
	}
	for i, got := range untimed(attempts) {
		if difference := describe(&got, &want[i]); difference != "" {
			return Wrong("attempt %d of task %q is not the simulator's: %s", got.Attempt, got.Task, difference)
		}
	}
	return nil
}

// untimed returns a copy of the entries without their times and serials, by task and attempt.
func untimed(entries []ledger.Entry) []ledger.Entry {
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Serial = 0
		entries[i].Start = 0
		entries[i].End = 0
		entries[i].Settled = 0
	}
	slices.SortFunc(entries, func(a, b ledger.Entry) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Attempt, b.Attempt))
	})
	return entries
}

// Difference describes every field in which got differs from want. If there is
// none it returns "", and has allocated nothing.
func Difference(got, want ledger.Totals) string {
	if got == want {
		return ""
	}
	return describe(new(got), new(want)) // copies, so that only this path uses the heap
}

// describe lists the fields in which two structs differ, such as
// "value 3, not 5; events.pull 1, not 2".
func describe[T any](got, want *T) string {
	return strings.Join(differingFields("", reflect.ValueOf(got).Elem(), reflect.ValueOf(want).Elem()), "; ")
}

func differingFields(prefix string, got, want reflect.Value) []string {
	var found []string
	for i := range got.NumField() {
		name := prefix + strings.ToLower(got.Type().Field(i).Name)
		gotField := got.Field(i)
		wantField := want.Field(i)
		switch {
		case !gotField.CanInterface(): // the ledger's own
		case gotField.Kind() == reflect.Struct:
			found = append(found, differingFields(name+".", gotField, wantField)...)
		case reflect.DeepEqual(gotField.Interface(), wantField.Interface()):
		case gotField.Kind() == reflect.String:
			found = append(found, fmt.Sprintf("%s %q, not %q", name, gotField, wantField))
		default:
			found = append(found, fmt.Sprintf("%s %v, not %v", name, gotField, wantField))
		}
	}
	return found
}
