package program

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"github.com/flowbench/flowbench/bench/program/internal/replay"
	"github.com/flowbench/flowbench/fixtures/provider"
)

const (
	// After the last workflow, a run goes on until there has been no call for quietTime, or for lingerTime.
	quietTime  = 5 * time.Minute
	lingerTime = time.Hour
	// realTimeShare is by how much those two are cut where they are really waited for.
	realTimeShare = 150
	// shutdownTime is how long the program's goroutines get to end, once its context has. It is
	// above the SDKs' timeouts, whose timers can keep a goroutine.
	shutdownTime = 15 * time.Minute
)

// A run sends all the arrivals through one instance of the program.
type run struct {
	*subject
	pulse
	network network

	provider  *provider.Provider
	began     time.Time         // the provider's time 0
	workflows []replay.Workflow // by arrival; each is written by its own goroutine
	cutShort  bool              // the program was still calling when the run ended

	mu    sync.Mutex
	asked []string // the agents that Off was asked about
}

// runOnce returns the outcome of a new run, or why it did not come to its end.
func (s *subject) runOnce() (*outcome, error) {
	r := &run{subject: s, workflows: make([]replay.Workflow, len(s.arrivals))}
	var err error
	if s.realTime {
		err = r.drive()
	} else {
		err = r.driveInVirtualTime()
	}
	r.over.Store(true)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	o := &outcome{
		workflows: r.workflows,
		calls:     r.provider.Calls(),
		bill:      r.provider.Bill(),
		asked:     slices.Sorted(slices.Values(r.asked)),
		cutShort:  r.cutShort,
		firstDial: r.network.firstDial(),
	}
	o.figures = o.sumUp()
	return o, nil
}

// drive is the run's first goroutine. It calls none of the program's code, and so can give up on it.
func (r *run) drive() error {
	var err error
	r.began = time.Now()
	r.provider, err = provider.New(r.scenario, provider.Options{Reply: r.reply, Record: true})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(r.context())
	fed := make(chan error, 1)
	go func() {
		err := errors.New("start did not return")
		defer func() { fed <- err }() // also after runtime.Goexit, as in b.Fatal
		err = r.feed(ctx)
	}()
	err = r.await(fed)
	if err == nil {
		r.cutShort = !r.linger()
	}
	cancel()
	if !r.realTime && !r.over.Load() {
		time.Sleep(shutdownTime)
	}
	return err
}

func (r *run) context() context.Context {
	ctx := context.WithValue(context.Background(), runKey{}, r)
	if r.realTime {
		return ctx
	}
	return httptrace.WithClientTrace(ctx, r.network.trace())
}

// feed builds the program, starts each workflow at its time, and waits for them all.
func (r *run) feed(ctx context.Context) error {
	r.open.Add(1)
	workflow := r.start(ctx, &http.Client{Transport: r})
	r.open.Add(-1)
	r.started.Store(true)
	r.turn()
	if workflow == nil {
		return errors.New("start returned nil; it must return the workflow")
	}

	var running sync.WaitGroup
	first := time.Now()
	for n, at := range r.arrivals {
		if !r.realTime && n > 0 && at == r.arrivals[n-1] {
			synctest.Wait() // or the two would race for the program's own queues
		}
		select {
		case <-time.After(time.Until(first.Add(at))):
		case <-ctx.Done():
			return nil // drive has the reason
		}
		if r.over.Load() {
			return errGivenUp
		}
		r.workflows[n].Arrived = first.Add(at).Sub(r.began)
		r.open.Add(1)
		r.turn()
		running.Go(func() { r.serve(ctx, workflow, n) })
	}
	running.Wait()
	return nil
}

var errExited = errors.New("the workflow called runtime.Goexit")

func (r *run) serve(ctx context.Context, workflow Workflow, n int) {
	w := &r.workflows[n]
	defer func() {
		w.Ended = time.Since(r.began)
		r.open.Add(-1)
		r.turn()
	}()
	w.Err = errExited
	w.Value, w.Err = workflow(provider.WithArrival(ctx, n), n)
}

// linger waits for the calls that workflows left to the background, such as those of a queue
// that is flushed now and then. It reports whether they came to an end.
func (r *run) linger() bool {
	quiet := quietTime
	longest := lingerTime
	if r.realTime {
		quiet /= realTimeShare
		longest /= realTimeShare
	}
	for deadline := time.Now().Add(longest); time.Now().Before(deadline); {
		calls := r.provider.Bill().Calls
		busyUntil := time.Since(r.began)
		for _, call := range r.provider.Calls() {
			busyUntil = max(busyUntil, call.Ended)
		}
		time.Sleep(min(time.Until(r.began.Add(busyUntil)), longest) + quiet)
		if r.provider.Bill().Calls == calls {
			return true
		}
	}
	return false
}

var errRunOver = errors.New("the run that this client belongs to is over; build the program anew in each call of start")

// RoundTrip implements the transport of the program's client.
func (r *run) RoundTrip(request *http.Request) (*http.Response, error) {
	if r.over.Load() {
		if request.Body != nil {
			_ = request.Body.Close() // a transport must, and there is an error to report already
		}
		return nil, errRunOver
	}
	r.events.Add(1)
	return r.provider.RoundTrip(request)
}

func (r *run) useTool(ctx context.Context, name, input string) error {
	if r.over.Load() {
		return errRunOver
	}
	r.events.Add(1)
	return r.provider.UseTool(ctx, name, input)
}

func (r *run) isOff(agent string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.asked, agent) {
		r.asked = append(r.asked, agent)
	}
	return agent != "" && agent == r.without
}
