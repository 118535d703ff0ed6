// Package ledger records what each attempt at a task cost and what it earned.
//
// Money is a whole number of nano-dollars, so a bill is the same in whatever
// order it is added up. [Rates] turn [Usage] into a price, rounded half up
// once for each attempt. A [Ledger] holds one [Entry] for each attempt and
// totals them by task, agent, model or any label.
//
// Call [Ledger.Record] for a finished attempt, or hand the ledger to flowcore,
// which posts its events as they happen. [Ledger.Begin] bills one call to a model,
// and package meter does that for every call of an HTTP client. An entry is settled once its outcome is
// known: it is then counted and kept, and does not change again.
//
// A started attempt is billed however it ends. Value is earned only by one
// that completed and was not rejected, and an outcome is useful if it earned
// value. Fees for scheduler events come on top and belong to no task.
//
// What is unknown does not pass for free. An attempt that reports no usage is
// counted in [Totals.Unmetered], one with tokens that no rate covers in
// [Totals.Unpriced], and one that is billed by a guess in [Totals.Estimated].
// [Ledger.Err] reports negative figures, overflow and spending that is not billed.
//
// # Caps
//
// A [Cap] is never exceeded while work stays within what it has reserved. Usage that
// is reported on the way does not release a reservation; only the end of the work
// does. Work waits for a cap first come, first served, except that the calls and
// nested runs of running work go first. They draw on its reservation, if it has one.
// Event fees count against a cap on the whole ledger, but are not reserved.
//
// Work at a model that has no price is refused. If such tokens are charged all the
// same, nobody knows what is left, so all capped work is refused until the next
// [Ledger.SetCaps] or [Ledger.Rollover]. A rate card that bills only by attempt or by
// message needs no price for tokens.
package ledger
