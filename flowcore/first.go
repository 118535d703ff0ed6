package flowcore

import "slices"

// First sends each packet down all the flows, and passes on the result of the first
// that succeeds. The others are cancelled, waited for and billed, and a job of theirs
// that succeeds all the same earns nothing. If none succeeds, the packet fails with
// the first error. First panics if it is given no flow.
func First[In, Out any](flows ...Flow[In, Out]) Flow[In, Out] {
	if len(flows) == 0 {
		panic("flowcore: First needs at least one flow")
	}
	flows = slices.Clone(flows)
	return Flow[In, Out]{build: func(sched *scheduler, next port[Out]) port[In] {
		join := &joinRun[Out]{sched: sched, mode: firstSuccess, next: next}
		entry := &joinEntry[In, Out]{join: join}
		for _, flow := range flows {
			entry.branches = append(entry.branches, flow.build(sched, &firstExit[Out]{join}))
		}
		return entry
	}}
}

// A firstExit is the port at the end of each of First's flows.
type firstExit[Out any] struct{ *joinRun[Out] }

func (e *firstExit[Out]) deliver(branch *packet, value Out, err error) {
	f, _ := branch.fork.(*fork[Out]) // only this join's branches come here
	if err == nil && !f.won {
		f.won = true
		f.results = value
		f.cancelBranches(&cancellation{reason: errLost})
	}
	f.branchEnded(branch, err)
}
