package flowcore

import "errors"

// A joinRun is a Join, Join3, Scatter or First in one run. Results is what it
// gathers for each packet: a Pair, a Triple, a slice or the winner's value.
type joinRun[Results any] struct {
	sched *scheduler
	mode  JoinMode
	next  port[Results]
}

// full is that of the ports at the end of the join's flows, which embed the join.
func (j *joinRun[Results]) full() bool { return j.next.full() }

// A fork holds one packet at a join until all its branches have ended. It is
// guarded by the run's lock.
type fork[Results any] struct {
	join     *joinRun[Results]
	parent   *packet
	branches []*packet // nil where one has ended
	pending  int       // branches that have not ended, plus one while they are being sent

	results         Results
	err             error // the first failure; while there is none, the first other error
	branchCancelled bool
	won             bool // a branch of First has succeeded
}

// skip passes on a packet that has ended an earlier stage with err.
func (j *joinRun[Results]) skip(p *packet, err error) {
	var none Results
	j.next.deliver(p, none, err)
}

// fork makes n branches of parent, which will fill in results, and calls send
// with each.
func (j *joinRun[Results]) fork(parent *packet, results Results, n int, send func(i int, branch *packet)) {
	f := &fork[Results]{
		join:     j,
		parent:   parent,
		branches: make([]*packet, n),
		pending:  n + 1,
		results:  results,
	}
	parent.holder = f
	// All the branches exist before one is sent, since a branch can end as it is
	// sent and must then be able to cancel the others.
	for i := range f.branches {
		f.branches[i] = j.sched.newBranch(parent, f, i)
	}
	for i, branch := range f.branches {
		send(i, branch)
	}
	f.countDown()
}

func (f *fork[Results]) cancel() { f.cancelBranches(f.parent.cause) }

func (f *fork[Results]) cancelBranches(cause *cancellation) {
	for _, branch := range f.branches {
		if branch != nil {
			branch.cancel(cause)
		}
	}
}

func (f *fork[Results]) branchEnded(branch *packet, err error) {
	f.branches[branch.index] = nil
	f.join.sched.recyclePacket(branch)
	if err != nil {
		f.noteError(err)
	}
	f.countDown()
}

func (f *fork[Results]) noteError(err error) {
	failed := isFailure(err)
	if !failed && errors.Is(err, ErrCancelled) {
		f.branchCancelled = true
	}
	if f.err != nil {
		if failed && !isFailure(f.err) {
			f.err = err // a cancellation must not hide a real error
		}
		return
	}
	f.err = err
	// If the whole packet is cancelled, its branches have that cause already. It
	// may be one that lets them finish, and only a real failure overrides that.
	if f.join.mode == FailFast && (failed || f.parent.cause == nil) {
		f.cancelBranches(&cancellation{reason: errBranchFailed})
	}
}

// countDown sends the parent on once nothing is pending.
func (f *fork[Results]) countDown() {
	f.pending--
	if f.pending > 0 {
		return
	}
	// WaitAll leaves the branches' errors in their results. The packet itself has
	// one only if it was cancelled, and that cost it a branch.
	cutShort := f.parent.cause != nil && f.branchCancelled
	if f.won || f.join.mode == WaitAll && !cutShort {
		f.err = nil
	}
	f.parent.holder = nil
	f.join.next.deliver(f.parent, f.results, f.err)
}
