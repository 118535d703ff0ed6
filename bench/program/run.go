package program

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/pprof"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/flowbench/flowbench/bench/internal/bubble"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/program/internal/sandbox"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// shutdownTime is how long the program's goroutines get to end, once its context has. It is
// above the SDKs' timeouts, whose timers can keep a goroutine.
const shutdownTime = 15 * time.Minute

// A run sends all the arrivals through one instance of the program.
type run struct {
	*setup
	activity
	id        string // the value of its goroutines' labels
	sandbox   *sandbox.Sandbox
	cpuBefore time.Duration

	provider     *provider.Provider
	began        time.Time                       // the provider's time 0
	workflows    []outcome.Workflow              // by arrival; each is written by its own goroutine
	firstOutputs []atomic.Pointer[time.Duration] // by arrival, on the provider's clock
	unsent       atomic.Int64                    // calls whose context had ended before they were made
	background   outcome.Background
	unclosed     []int // the indexes of the calls whose bodies were open at the end

	mu    sync.Mutex
	asked []string // the agents that Off was asked about
}

// Goroutines inherit the profiler's labels, which thus tell whose they are.
const (
	runLabel      = "flowbench-run"
	workflowLabel = "flowbench-workflow"
)

var runs atomic.Int64

// A result is a run that came to its end.
type result struct {
	*outcome.Record
	figures outcome.Figures
	asked   []string // the agents that Off was asked about
}

// runOnce returns the result of a new run, or why it did not come to its end.
func (s *setup) runOnce() (*result, error) {
	r := &run{
		setup:        s,
		cpuBefore:    cpuTime(),
		id:           strconv.FormatInt(runs.Add(1), 10),
		workflows:    make([]outcome.Workflow, len(s.Arrivals)),
		firstOutputs: make([]atomic.Pointer[time.Duration], len(s.Arrivals)),
	}
	r.sandbox = sandbox.New(r, s.realTime)
	r.sandbox.Enter()
	var err error
	if s.realTime {
		err = r.drive()
	} else {
		err = r.driveInVirtualTime()
	}
	r.over.Store(true)
	escapes := r.sandbox.Leave(err != nil || s.realTime && r.leavesGoroutines())
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	record := &outcome.Record{
		Recordings: r.Recordings,
		Scenario:   s.Scenario,
		Without:    s.without,
		Workflows:  r.workflows,
		Calls:      r.provider.Calls(),
		Bill:       r.provider.Bill(),
		Unsent:     r.unsent.Load(),
		Background: r.background,
		Escapes:    escapes,
		RealWait:   time.Duration(r.realWait.Load()),
	}
	for n := range r.firstOutputs {
		record.Workflows[n].FirstOutput = r.firstOutputs[n].Load()
	}
	for _, i := range r.unclosed { // ending the run may have closed them
		record.Calls[i].Unclosed = true
	}
	return &result{record, record.Figures(), slices.Sorted(slices.Values(r.asked))}, nil
}

// drive is the run's first goroutine. It calls none of the program's code, and so can give up on it.
func (r *run) drive() error {
	var err error
	r.began = time.Now()
	options := provider.Options{KeepsText: r.KeepsText}
	if r.experiment != nil {
		options = *r.experiment
		options.KeepsText, options.NamesAgents = true, true
	}
	options.Reply, options.Recordings, options.Record = r.reply, r.Recordings, true
	r.provider, err = provider.New(r.Scenario, options)
	if err != nil {
		return err
	}
	r.begun.Store(true)
	ctx, cancel := context.WithCancel(r.sandbox.Guard(context.WithValue(context.Background(), runKey{}, r)))
	fed := make(chan error, 1)
	go pprof.Do(ctx, pprof.Labels(runLabel, r.id), func(ctx context.Context) {
		err := errors.New("start did not return")
		defer func() { fed <- err }() // also after runtime.Goexit, as in b.Fatal
		err = r.feed(ctx)
	})
	err = r.await(fed)
	if err == nil {
		r.awaitBackground()
	}
	r.stopping.Store(true)
	cancel()
	if !r.realTime && !r.over.Load() {
		time.Sleep(shutdownTime)
	}
	r.sandbox.ClosePipes()
	return err
}

// feed builds the program, starts each workflow at its time, and waits for them all.
func (r *run) feed(ctx context.Context) error {
	r.open.Add(1)
	workflow := r.start(ctx, &http.Client{Transport: r})
	r.open.Add(-1)
	r.started.Store(true)
	r.noteMilestone()
	if workflow == nil {
		return errors.New("start returned nil; it must return the workflow")
	}

	var running sync.WaitGroup
	first := time.Now()
	for n, at := range r.Arrivals {
		if !r.realTime && n > 0 && at == r.Arrivals[n-1] {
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
		r.noteMilestone()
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
		r.noteMilestone()
	}()
	if r.experiment != nil { // a reply that was changed may be one that the program cannot bear
		defer func() {
			if cause := recover(); cause != nil {
				w.Err = fmt.Errorf("panic: %v", cause)
			}
		}()
	}
	w.Err = errExited
	ctx = context.WithValue(provider.WithArrival(ctx, n), firstOutputKey{}, &r.firstOutputs[n])
	pprof.Do(ctx, pprof.Labels(workflowLabel, r.id), func(ctx context.Context) { w.Value, w.Err = workflow(ctx, n) })
}

var errRunOver = errors.New("the run that this client belongs to is over; build the program anew in each call of start")

// RoundTrip implements the transport of the program's client.
func (r *run) RoundTrip(request *http.Request) (*http.Response, error) {
	var err error
	switch {
	case r.over.Load():
		err = errRunOver
	case !r.begun.Load() || !r.realTime && !bubble.Inside():
		// A goroutine from before the run, such as an exporter of traces, is on another clock than the provider.
		err = r.sandbox.Block(request.URL.Host)
	default:
		r.noteCall(request.Context(), request.ContentLength)
		return r.provider.RoundTrip(request)
	}
	if request.Body != nil {
		_ = request.Body.Close() // a transport must, and there is an error to report already
	}
	return nil, err
}

func (r *run) useTool(ctx context.Context, name, input string) error {
	if r.over.Load() {
		return errRunOver
	}
	r.noteCall(ctx, 0)
	return r.provider.UseTool(ctx, name, input)
}

// noteCall counts a call as work. One whose time has run out never reaches the provider, but it is abandoned all the same.
func (r *run) noteCall(ctx context.Context, bytes int64) {
	r.events.Add(1)
	r.work.Add(callWork + max(0, bytes))
	if ctx.Err() != nil && !r.stopping.Load() {
		r.unsent.Add(1)
	}
}

func (r *run) isOff(agent string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.asked, agent) {
		r.asked = append(r.asked, agent)
	}
	return agent != "" && agent == r.without
}
