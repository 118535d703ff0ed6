package runners_test

import (
	"context"
	"encoding/binary"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/flowbench/flowbench/fixtures/sockets"
	"github.com/flowbench/flowbench/runners"
	"github.com/flowbench/flowbench/runners/runnertest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	for _, r := range runners.All() {
		t.Run(r.Name(), func(t *testing.T) {
			t.Parallel()
			runnertest.Run(t, r)
		})
	}
}

// outsideLoop is an event loop as another module would write it. The built-in
// ones use the tracker directly, and not the methods that this package exports.
type outsideLoop struct{}

func (outsideLoop) Name() string { return "outside" }

func (outsideLoop) Prepare(w *runners.Work) (runners.Instance, error) {
	tracker, err := w.Tracker()
	return runners.Instance{Run: func(context.Context) error {
		for tracker.Running() {
			for a := tracker.Next(); a != nil; a = tracker.Next() {
				if _, err := unix.Write(a.FD(), a.Request()); err != nil {
					return err
				}
			}
			if tracker.Timeout() != 0 {
				time.Sleep(100 * time.Microsecond) // in place of a wait on the sockets
			}
			readReplies(tracker, w.Sockets())
		}
		return nil
	}}, err
}

func readReplies(tracker *runners.Tracker, all []*sockets.Socket) {
	var buffer [runners.BufferSize]byte
	for i, socket := range all {
		if !tracker.Waiting(i) {
			continue
		}
		if n, err := unix.Read(socket.FD(), buffer[:]); err == nil {
			tracker.Received(i, buffer[:n])
		}
	}
}

func TestAnEventLoopFromOutsideConforms(t *testing.T) {
	t.Parallel()
	runnertest.Run(t, outsideLoop{})
}

// A cheat is a goroutine runner with a fault. It takes only the named kind of
// case, so that the suite has to catch that fault and not trip over another.
type cheat struct {
	only    string
	prepare func(w *runners.Work) error
	attempt func(t *runners.Tracker, a *runners.Attempt)
}

func (cheat) Name() string { return "cheat" }

func (c cheat) Prepare(w *runners.Work) (runners.Instance, error) {
	if w.Plan().Scenario.Name != c.only {
		return runners.Instance{}, runners.Skip("another case")
	}
	if c.prepare != nil {
		if err := c.prepare(w); err != nil {
			return runners.Instance{}, err
		}
	}
	t, err := w.PoolTracker()
	return runners.Instance{Run: func(context.Context) error {
		var wg sync.WaitGroup
		for a := range t.Attempts() {
			wg.Go(func() { c.attempt(t, a) })
		}
		wg.Wait()
		return nil
	}}, err
}

func honest(_ *runners.Tracker, a *runners.Attempt) { a.Exchange() }

func TestTheSuiteCatches(t *testing.T) {
	t.Parallel()
	require.NoError(t, runnertest.Check(cheat{only: "limit", attempt: honest}))
	require.ErrorContains(t, runnertest.Check(cheat{}), "skipped every case")

	for name, c := range map[string]struct {
		cheat
		want string
	}{
		"skipping the wait": {cheat{only: "waits", attempt: func(t *runners.Tracker, a *runners.Attempt) {
			request := a.Request()
			_, _ = unix.Write(a.FD(), request)
			forged := binary.LittleEndian.AppendUint64(append([]byte(nil), request[:8]...), 1)
			t.Received(a.Socket(), binary.LittleEndian.AppendUint64(forged, uint64(sockets.OK)))
		}}, "token the responder never gave"},
		"dropping a task": {cheat{only: "waits", attempt: func(_ *runners.Tracker, a *runners.Attempt) {
			if a.Socket() != 1 {
				a.Exchange()
			}
		}}, `1 tasks unfinished, such as "quick"`},
		"sending twice": {cheat{only: "waits", attempt: func(_ *runners.Tracker, a *runners.Attempt) {
			if a.Socket() == 0 {
				_, _ = unix.Write(a.FD(), a.Request())
			}
			a.Exchange()
		}}, "got 6 requests, but 5 attempts"},
		"exchanging twice": {cheat{only: "failure", attempt: func(_ *runners.Tracker, a *runners.Attempt) {
			a.Exchange()
			a.Exchange()
		}}, "twice"},
		"reading part of a reply": {cheat{only: "waits", attempt: func(t *runners.Tracker, a *runners.Attempt) {
			t.Received(a.Socket(), make([]byte, sockets.ReplySize-1))
		}}, "no whole number of 24-byte replies"},
		// The tracker has two slots by then, and uses both.
		"exceeding the limit": {cheat{only: "limit", prepare: func(w *runners.Work) error {
			w.Plan().Scenario.Limit = 1
			return nil
		}, attempt: honest}, "more than the limit of 1"},
	} {
		t.Run(name, func(t *testing.T) {
			err := runnertest.Check(c.cheat)
			require.ErrorIs(t, err, runners.ErrWrongWork)
			require.ErrorContains(t, err, c.want)
		})
	}
}

func TestARunnerWithMoreSocketsThanTheLimitIsCaught(t *testing.T) {
	t.Parallel()
	s := parse(t, "limit: 2\ntasks: [{name: a, delay: 20ms, value: 1}]")
	s.Copies = 6
	plan, err := s.Plan()
	require.NoError(t, err)
	plan.Width = len(plan.Steps)
	session, err := runners.Open(named(t, "netpoll"), plan)
	require.NoError(t, err)
	defer func() { require.NoError(t, session.Close()) }()

	_, err = session.Run(t.Context())
	require.ErrorIs(t, err, runners.ErrWrongWork)
	require.ErrorContains(t, err, "more than the limit of 2")
}

// An unprepared runner returns an instance with nothing to run.
type unprepared struct{ closed *int }

func (unprepared) Name() string { return "unprepared" }

func (u unprepared) Prepare(*runners.Work) (runners.Instance, error) { return u.PrepareDispatch(nil) }

func (u unprepared) PrepareDispatch(*runners.Dispatch) (runners.Instance, error) {
	return runners.Instance{Close: func() error {
		*u.closed++
		return nil
	}}, nil
}

func TestAnInstanceWithNoRunIsRefusedAndClosed(t *testing.T) {
	r := unprepared{closed: new(int)}
	_, err := runners.Open(r, planOf(t, builtin(t, "six")))
	require.ErrorContains(t, err, `"unprepared" prepared no Run function`)
	_, err = runners.OpenDispatch(r, 1, 1)
	require.ErrorContains(t, err, `"unprepared" prepared no Run function`)
	require.Equal(t, 2, *r.closed)
}

// A loose dispatcher starts all its jobs at once, but for those that it drops.
type loose struct {
	cheat
	drop int
}

func (l loose) PrepareDispatch(d *runners.Dispatch) (runners.Instance, error) {
	return runners.Instance{Run: func(context.Context) error {
		var wg sync.WaitGroup
		for _, i := range d.Jobs[l.drop:] {
			wg.Go(func() { d.Job(i) })
		}
		wg.Wait()
		return nil
	}}, nil
}

func TestTheSuiteCatchesALooseDispatcher(t *testing.T) {
	require.ErrorContains(t, runnertest.Check(loose{}), "more than the limit of 3 jobs")
	require.ErrorContains(t, runnertest.Check(loose{drop: 1}), "ran job 0 0 times")
}
