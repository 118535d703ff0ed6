package runners

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// Work is a scenario with its sockets, as a runner is given it.
type Work struct {
	plan      *fixtures.Plan
	responder *sockets.Responder
	sockets   []*sockets.Socket
	book      *ledger.Ledger
	tracker   *Tracker
	backend   string
	panics    bool // a test makes jobs panic, so they may fail for no reason of the scenario's

	// lines has one element for each socket, and a last one for the summary.
	lines  []Attempt
	idleMu sync.Mutex
	idle   []*Attempt

	// calls has a place for every attempt that could be made.
	calls     []call
	firstCall []int // by step
	providers map[string]uint32

	// Of the current run.
	number   uint64
	warmUp   bool // leave out the tasks' delays
	review   *flowcore.DecisionStats
	cutShort bool                    // by a deadline, a budget or an interruption
	abort    context.CancelCauseFunc // fails the run
}

// A call is what a runner was seen to do for one attempt.
type call struct {
	sent  bool
	reply sockets.Reply
}

func newWork(plan *fixtures.Plan, responder *sockets.Responder, all []*sockets.Socket) *Work {
	w := &Work{
		plan: plan, responder: responder, sockets: all[:len(all)-1], book: ledger.New(plan.Scenario.Rates),
		lines: make([]Attempt, len(all)), providers: map[string]uint32{},
	}
	for i, socket := range all {
		w.lines[i] = Attempt{work: w, socket: socket, index: i}
	}
	calls := 0
	for i := range plan.Steps {
		w.firstCall = append(w.firstCall, calls)
		calls += plan.Steps[i].MaxAttempts
	}
	w.firstCall, w.calls = append(w.firstCall, calls), make([]call, calls+1)
	for model := range plan.Scenario.Capacity {
		w.providers[model] = uint32(len(w.providers))
	}
	return w
}

// Plan returns the scenario, for a runner to see whether it can express it.
func (w *Work) Plan() *fixtures.Plan { return w.plan }

// Sockets returns as many sockets as there can be attempts in flight.
func (w *Work) Sockets() []*sockets.Socket { return w.sockets }

// Tracker returns the work's tracker. For a scenario with review or a budget
// it returns a [SkipError], for Prepare to pass on.
func (w *Work) Tracker() (*Tracker, error) {
	switch s := w.plan.Scenario; {
	case s.Review != nil:
		return nil, Skip("review needs a scheduler with a decision queue; use flow-go or flow-poll")
	case s.Budget > 0:
		return nil, Skip("a budget needs a scheduler that knows the bill; use flow-go or flow-poll")
	case w.tracker == nil:
		w.tracker = newTracker(w)
	}
	return w.tracker, nil
}

func (w *Work) reset() {
	w.number++
	w.review, w.cutShort = nil, false
	clear(w.calls)
	w.idle = w.idle[:0]
	for i := len(w.sockets) - 1; i >= 0; i-- {
		w.lines[i].waiting = false
		w.idle = append(w.idle, &w.lines[i])
	}
	if w.tracker != nil {
		w.tracker.reset()
	}
}

// shared reports whether tasks take turns at the sockets.
func (w *Work) shared() bool { return len(w.sockets) < len(w.plan.Steps) }

// begin gives an attempt a socket, until it is released.
func (w *Work) begin(step, number int) *Attempt {
	var a *Attempt
	if w.shared() {
		w.idleMu.Lock()
		a, w.idle = w.idle[len(w.idle)-1], w.idle[:len(w.idle)-1]
		w.idleMu.Unlock()
	} else {
		a = &w.lines[step]
	}
	a.step, a.number, a.call = step, number, w.firstCall[step]+number-1
	return a
}

func (w *Work) release(a *Attempt) {
	if w.shared() {
		w.idleMu.Lock()
		w.idle = append(w.idle, a)
		w.idleMu.Unlock()
	}
}

// An Attempt is one exchange that a runner is to make.
type Attempt struct {
	work   *Work
	socket *sockets.Socket
	index  int

	step, number, call int
	request            [sockets.RequestSize]byte
	buffer             [BufferSize]byte

	// For the tracker.
	waiting bool
	expires time.Duration // on the clock of sockets.Now; 0 for never
	entry   ledger.Entry
}

// Socket returns the index of the attempt's socket in [Work.Sockets].
func (a *Attempt) Socket() int { return a.index }

// FD returns that socket's descriptor.
func (a *Attempt) FD() int { return a.socket.FD() }

// id tells this attempt from all others on the socket, in earlier runs too.
func (a *Attempt) id() uint64 { return a.work.number<<32 | uint64(a.call) }

// Request returns the bytes to write, in one call, and records them as sent.
func (a *Attempt) Request() []byte {
	w := a.work
	step := w.plan.Step(int64(a.step))
	model, _, fails := step.Call(a.number)
	r := sockets.Request{ID: a.id(), Fail: fails}
	if !w.warmUp {
		r.Delay = step.Delay
	} else if !w.shared() { // long enough for all to be in flight, so that pools fill
		r.Delay = min(time.Duration(len(w.sockets))*30*time.Microsecond, 300*time.Millisecond)
	}
	if len(w.providers) > 0 && step != w.plan.Summary {
		r.Provider, r.Capacity = w.providers[model], uint32(w.plan.Scenario.Capacity[model])
	}
	r.Encode(&a.request)
	w.calls[a.call].sent = true
	return a.request[:]
}

var errHangUp = fmt.Errorf("%w: it closed a socket", sockets.ErrResponder)

// receive looks for the attempt's reply in what was read. Any other is late,
// and belongs to an attempt that was abandoned.
func (a *Attempt) receive(data []byte) (sockets.Status, error) {
	if len(data) == 0 {
		return 0, errHangUp
	}
	if len(data)%sockets.ReplySize != 0 {
		return 0, wrong("it read %d bytes, which is no whole number of %d-byte replies", len(data), sockets.ReplySize)
	}
	for ; len(data) > 0; data = data[sockets.ReplySize:] {
		if reply := sockets.DecodeReply(data); reply.ID == a.id() {
			a.work.calls[a.call].reply = reply
			return reply.Status, nil
		}
	}
	return sockets.Unanswered, nil
}

// exchange sends the request and reads until its reply has come.
func (a *Attempt) exchange(write, read func([]byte) (int, error)) (sockets.Status, error) {
	if _, err := write(a.Request()); err != nil {
		return 0, err
	}
	for {
		n, err := read(a.buffer[:])
		if err != nil {
			return 0, err
		}
		if status, err := a.receive(a.buffer[:n]); status != sockets.Unanswered || err != nil {
			return status, err
		}
	}
}

// summarize makes the summary's exchange: the same for every runner, and
// outside its scheduler.
func (w *Work) summarize(ctx context.Context, opened time.Duration) error {
	a := &w.lines[len(w.sockets)]
	a.step, a.number, a.call = len(w.plan.Steps), 1, len(w.calls)-1
	e := w.plan.Entry(int64(a.step), 1)
	e.Outcome, e.Unstarted, e.Start = ledger.Cancelled, w.cutShort || ctx.Err() != nil, sockets.Now()-opened
	if !e.Unstarted {
		_, err := a.exchange(blocking(a.FD()).Write, blocking(a.FD()).Read)
		if err != nil && ctx.Err() == nil {
			return errors.Join(errors.New("in the summary's exchange"), err)
		}
		if e.Metered = true; err == nil {
			e.Outcome, e.Value = ledger.Completed, w.plan.Summary.Worth()
		}
	}
	e.End = sockets.Now() - opened
	e.Settled = e.End
	_, err := w.book.Record(e)
	return err
}
