// Package ledger records what each attempt at a task cost and what it earned.
//
// Money is a whole number of nano-dollars, so a bill is the same in whatever
// order it is added up. [Rates] turn [Usage] into a price, rounded half up
// once for each attempt. A [Ledger] holds one [Entry] for each attempt and
// totals them by task, agent, model or any label.
//
// Call [Ledger.Record] for a finished attempt, or hand the ledger to flowcore,
// which posts its events as they happen. [Ledger.Begin] bills one call to a model,
// and package meter does that for every call of an HTTP client. An entry is settled
// once its outcome is known: it is then counted and kept, and does not change again.
//
// A started attempt is billed however it ends. Value is earned only by one
// that completed and was not rejected, and an outcome is useful if it earned
// value. Fees for scheduler events come on top and belong to no task.
//
// What is unknown does not pass for free. An attempt that reports no usage is
// counted in [Totals.Unmetered], one with tokens that no rate covers in
// [Totals.Unpriced], and one that is billed by a guess in [Totals.Estimated].
// [Ledger.Err] reports negative figures, overflow and limits that were passed.
//
// # Caps
//
// A [Cap] counts what the provider may have charged. Work reserves the most that it can
// cost before it starts, and keeps that until it ends. A call whose usage is not reported
// keeps it for good: see [Entry.Unreported]. Work that has no bound of its own takes one from
// its model, or else runs while no other such work does, unless the cap is far away. So only
// that one piece of work can pass a cap. [Ledger.Err] says if a cap is passed, by that or by
// work that costs more than it let on.
//
// Work waits for a cap first come, first served, except that work goes first which running
// work may be waiting for, such as calls and nested runs. Those draw on its reservation,
// if it has one. Event fees count against a cap on the whole ledger, but are not reserved.
//
// Work that has no price is refused. If some is billed all the same, nobody knows what is
// left. That closes the cap of its tenant, or if there is none all caps that cover it, until
// the next [Ledger.SetCaps] or [Ledger.Rollover]. A rate card that bills only by attempt or by
// message needs no price for tokens.
package ledger
