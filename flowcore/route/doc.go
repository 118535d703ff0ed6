// Package route sends each task to the model with the least expected cost for a success, and
// escalates when a checker turns the answer down.
//
// A price is only one of the things that a [Router] weighs, because a cheap model that fails
// three times is dear. It learns the others from real bills and verdicts: each model's cost with
// its check, its time, and its chance given the models that have already failed the task.
//
// # Choosing
//
// A model is left out if it lacks a modality that the task needs, has tried the task, or is too
// slow for the time that is left. One that has no allowance free at its limiter is chosen only
// if no other is worth a try. One that has had two outages in a row rests for a while.
//
// Each model is tried once early on, the lowest list price first. After that the figures are
// varied a little at random, by how little is known of them, so that the router goes on learning.
//
// # The floor
//
// The router gives a task up only if the tasks of its class that are already solved keep [Config.Floor]
// without it, and without any of those under way. So the floor holds from the first task, if the
// models can reach it. Where they cannot, [Result.Shortfall] says so.
//
// Within that rule, it gives a task up when another success would cost more than one is worth. It
// learns the worth at which the floor is just met, and so saves more as evidence comes.
//
// # Billing
//
// Each try and each check is an attempt of a flowcore run, under [Config.Run]. So limiters, caps,
// the meter, observers and tracers work as they do in any job. A try that the checker turns down
// is marked as rejected, and earns nothing.
package route
