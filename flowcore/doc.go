// Package flowcore runs many waiting jobs at once and accounts for each of them.
//
// A [Flow] is a definition: typed stages made with [New] and combined with
// [Then], [Join], [Scatter] and [First]. Build it once and run it as often as you like.
// [Flow.Do] and [Flow.Map] run it on values you have; [Flow.Start] gives a [Run]
// to push values into and then await.
//
// Each value that is pushed is a packet. A packet at one stage is a task, and
// each try at a task is an attempt, which calls the stage's job. The rest of this
// comment is the contract, which holds for every flow on every driver.
//
// # Events
//
// An attempt is pushed to its stage's queue, and pulled from there when it gets a
// slot. One that is pulled emits push, pull, async, pop and exactly one of
// complete, error and cancel. One that is not emits push and cancel. The ledger
// and the observers of a [Config] receive the same events in the same order.
//
// A packet that leaves a stage with an error skips the later stages and emits
// nothing there. Every packet ends exactly once, with one [Result].
//
// # Admission
//
// Before its pull an attempt waits for what runs share: a supervision slot, its
// [Limiter], and a reservation under the ledger's caps and [Config.Budget]. It counts
// as queued meanwhile, costs nothing, and no timeout runs. One that a cap or a limiter
// can never admit emits cancel, and fails its packet with a [StageError].
//
// # Cancelling
//
// A run is cancelled by its context, or by the first failure if it has
// [Config.FailFast]. One packet is cancelled by its [Ticket]. Queued jobs then
// never start. Running ones have their waits ended and their context cancelled,
// and are waited for: once [Run.Await] returns nothing runs, emits or bills,
// but for a call or a charge that outlasts its job.
//
// A job that succeeds all the same has completed, and one that returns an error
// of its own has failed, so a cancellation hides no real error. The error of a
// cancelled packet wraps [ErrCancelled] and the reason.
//
// [Config.Budget] cancels more gently: running attempts and their reviews finish,
// though their further metered calls are refused.
//
// # Back-pressure
//
// A stage whose [Stage.Queue] is full stops the stage before it from starting
// jobs, and the first one makes [Run.Push] wait. With a limit and a queue bound
// on every stage, the run's memory does not grow with the number of pushes.
// A strategy's limit and a queue belong to one run; to limit all runs use a Limiter.
//
// A job that pushes passes [Job.Context]. That push goes over the bound, and does not
// wait, wherever waiting could be for ever:
//
//   - to the job's own run, one that it is nested in, or one that waits to push to those;
//   - from a job on a [PollDriver], outside [Job.Blocking];
//   - from a job that holds a limiter's slot, room under a cap or a budget, or a slot
//     of a [Supervision] that the other run uses.
//
// # Panics
//
// A panic or runtime.Goexit in a job is one [PanicError], with its stack, and is
// not retried. Otherwise it is an error like any other: it frees the slot, an
// error job can mend it, and a [WaitAll] join leaves it in the branch's result
// for you to check.
//
// # Billing
//
// Every attempt that is pulled is billed, retries included, and what it has
// charged stays billed however it ends. [Spec.Estimate] is billed at the pull, and
// stands until the job reports real usage with [Job.Charge], [Job.ChargeTotal] or
// [Job.Waive]. So a call that is abandoned before its reply still costs, and is marked
// as estimated. That usage is priced at [Spec.Model]. A charge made after the job has
// returned gets an entry of its own, on top of whatever the attempt was billed.
//
// A call through package meter with the job's context, or one given to
// [Job.ChargeModel], replaces the estimate too. It has an entry of its own under the
// attempt's, at its own model. A metered call is billed even if it outlasts the job. If
// the job also charges exactly its tokens, and for no other model, they are billed once.
//
// A nested run has the tenant of the job around it. If it has no ledger, and that job is
// under a cap or a budget, it is billed in the job's.
//
// The value given to [Job.Earn] counts only if the attempt completes and is not
// rejected in review or beaten in a race. Package [ledger] says how usage becomes money.
//
// # Drivers
//
// The same job runs on [Goroutines], where each has a goroutine while it runs and waits
// on Go's netpoller, and on a [PollDriver], which runs one job at a time. To suit
// both, a job waits only through its [Job]: Read, Write, Readable, Writable and
// Delay, and [Job.Blocking] for every other call that can block.
//
// # Hooks
//
// Observers, the [Tracer], a run's sink and [Stage.Describe] are called with the run
// locked, so the hooks of one run need no lock among themselves. They must be quick,
// must not call runtime.Goexit, and must not call a Run, Ticket, Job, Decision or
// driver. Slow work on results belongs in one more stage. A panic in a hook cancels
// that run alone, and is in the error of [Run.Await] as a [PanicError].
package flowcore
