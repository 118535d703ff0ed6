package audit

import (
	"cmp"
	"slices"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/ledger"
)

// CheckIdeal is for tests, on a scenario with no near-tie. It checks that a run
// has the totals and the entries of the ideal one, apart from the entries' times
// and order. Unlike [Check] it needs the ideal run's attempts, and it allocates.
func CheckIdeal(ideal *fixtures.Ideal, totals ledger.Totals, attempts []ledger.Entry) error {
	if difference := Difference(totals, ideal.Totals); difference != "" {
		return Wrong("its totals are not the simulator's: %s", difference)
	}
	if len(attempts) != len(ideal.Attempts) {
		return Wrong("it has %d entries, and the simulator %d", len(attempts), len(ideal.Attempts))
	}
	want := untimed(ideal.Attempts)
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
