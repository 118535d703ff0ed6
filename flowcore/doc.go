// Package flowcore runs many waiting jobs at once and accounts for each of them.
//
// A [Flow] is a definition: typed stages made with [New] and combined with
// [Then], [Join] and [Scatter]. Build it once and run it as often as you like.
// [Flow.Do] and [Flow.Map] run it on values you have; [Flow.Start] gives a [Run]
// to push packets into and then await.
//
// # Events
//
// At each stage a packet makes one or more attempts. One that starts emits
// push, pull, async, pop and exactly one of complete, error and cancel. One
// that never starts emits push and cancel. A packet that has failed or was
// cancelled skips the later stages and emits nothing there. The ledger and the
// observers of a [Config] receive these same events.
//
// # Drivers
//
// The same job runs on [Goroutines], where each has a goroutine and waits on
// Go's netpoller, and on a [PollDriver], which runs one job at a time. To suit
// both, a job waits only through its [Job]: Read, Write, Readable, Writable and
// Delay, and [Job.Blocking] for every other call that can block.
//
// # Cancelling
//
// A run is cancelled by its context, a packet by its [Ticket]. Queued jobs then
// never start. Running ones have their waits ended and their context cancelled,
// and are waited for: once [Run.Await] returns nothing runs, emits or bills.
// A job that succeeds all the same has completed, and one that returns an error
// of its own has failed, so a cancellation hides no real error. What a job has
// charged stays billed however it ends.
//
// # Panics
//
// A panic or runtime.Goexit in a job is one [PanicError], and is not retried.
// Otherwise it is an error like any other: an error job can mend it, and a
// [WaitAll] join leaves it in the branch's result for you to check.
//
// # Hooks
//
// Observers, a run's sink and [Stage.Describe] are called one at a time with the
// scheduler locked. They need no lock of their own, but must be quick, must not
// panic, and must not call a Run, Ticket, Job, Decision or driver. Slow work on
// results belongs in one more stage.
//
// # Back-pressure
//
// A stage whose [Stage.Queue] is full stops the stage before it from starting
// jobs, and the first one makes [Run.Push] wait. With a limit and a queue bound
// on every stage, memory does not grow with the number of packets.
package flowcore
