package command

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flowbench/flowbench/bench/internal/clock"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/proxy"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// A run sends all the arrivals through the program once.
type run struct {
	Program
	load    *outcome.Load
	options provider.Options

	// These lead the program to the provider; see door.go.
	authority *proxy.Authority
	hosts     []string // the providers that the user's own base URLs name
	env       []string // that of every command, before its door's
	servers   []*http.Server

	tree       clock.Tree
	provider   *provider.Provider
	began      time.Time          // the provider's time 0
	workflows  []outcome.Workflow // by arrival; each is written by its own goroutine
	jobs       []*clock.Job       // of the workflows that have arrived
	background outcome.Background
	leftovers  int // processes

	// The watchdog reads these. A milestone is a workflow's arrival or end, and an event is that or a call.
	milestones, events, waitedFor atomic.Int64
	// calls counts all so far, and calling those that are under way.
	calls, calling atomic.Int64
	coarseness     atomic.Int64 // of the clock

	mu       sync.Mutex
	underWay map[int]bool // the workflows, by arrival
	refused  map[string]int
}

// drive returns when the program has done all its work. If the context ends first, its error is of no interest.
func (r *run) drive(ctx context.Context, tree clock.Tree) (err error) {
	r.tree, r.began, r.underWay = tree, time.Now(), map[int]bool{}
	if r.RealTime {
		r.options.Speed = 1
	}
	if r.provider, err = provider.New(r.load.Scenario, r.options); err != nil {
		return err
	}
	defer r.closeDoors()
	var service *clock.Job
	var serviceOutput output
	if r.Start != "" {
		if service, err = r.start(ofService, []string{"/bin/sh", "-c", r.Start}, &serviceOutput); err != nil {
			return err
		}
		r.awaitIdle(ctx, service)
	}
	// A service may start its server in the background, and end. So it is gone only when all its processes are.
	checkService := func(when string) error {
		if service == nil || !isDone(service) || service.Err() == nil && (service.Processes() > 0 || r.RealTime || when != "before") {
			return nil
		}
		failure := outcome.Workflow{Err: service.Err(), Output: serviceOutput.end()}
		if failure.Err == nil {
			failure.Err = errors.New("it left no process; it has to keep running")
		}
		return fmt.Errorf("the service ended %s the workflows: %w", when, failure.Failure())
	}
	if err := checkService("before"); err != nil {
		return err
	}
	if err := r.feed(ctx); err != nil {
		return err
	}
	if err := checkService("during"); err != nil {
		return err
	}
	r.awaitBackground(ctx, service)
	r.shutDown(ctx, service)
	return nil
}

func isDone(job *clock.Job) bool {
	select {
	case <-job.Done():
		return true
	default:
		return false
	}
}

// sleep reports whether the run goes on.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// ofService stands where an arrival's number would.
const ofService = -1

func (r *run) start(arrival int, args []string, out *output) (*clock.Job, error) {
	door, env, err := r.openDoor(arrival)
	if err != nil {
		return nil, fmt.Errorf("%w; raise ulimit -n, or use fewer arrivals", err)
	}
	if arrival != ofService {
		env = append(env, "FLOWBENCH_ARRIVAL="+strconv.Itoa(arrival))
	}
	return r.tree.Start(clock.Command{Args: args, Env: merge(r.env, env), Stdout: standardOutput{out}, Stderr: out, Door: door}), nil
}

// awaitIdle returns once the service listens, and has been calm for a while. Its very first pause may only be that of
// a script that polls for its database. One that never listens, or is never calm, gets a minute.
func (r *run) awaitIdle(ctx context.Context, service *clock.Job) {
	const step, longest = 100 * time.Millisecond, time.Minute
	calm := 10 * time.Second
	if r.RealTime {
		calm = 3 * time.Second
	}
	r.waitedFor.Add(1)
	defer r.waitedFor.Add(-1)
	var changes int
	for began, changed := time.Now(), time.Now(); time.Since(began) < longest && sleep(ctx, step); {
		activity := r.tree.Activity()
		if activity.Changes != changes || r.calling.Load() > 0 {
			changes, changed = activity.Changes, time.Now()
		}
		if activity.Listening && time.Since(changed) >= calm || isDone(service) && service.Err() != nil {
			return
		}
	}
}

// feed starts each workflow at its time, and waits for them all.
func (r *run) feed(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	first := time.Now()
	for n, at := range r.load.Arrivals {
		if !sleep(ctx, time.Until(first.Add(at))) {
			break
		}
		r.workflows[n].Arrived = first.Add(at).Sub(r.began)
		r.noteMilestone(n, true)
		out := &output{keepsText: r.options.KeepsText}
		job, err := r.start(n, r.Args, out)
		if err != nil {
			return err
		}
		r.jobs = append(r.jobs, job)
		running.Go(func() {
			select {
			case <-job.Done():
				if err := r.end(n, job, out); err != nil {
					cancel(err)
				}
			case <-ctx.Done():
			}
		})
	}
	running.Wait()
	return context.Cause(ctx)
}

func (r *run) end(n int, job *clock.Job, out *output) error {
	w := &r.workflows[n]
	w.Ended, w.Err, w.Output, w.Printed = time.Since(r.began), job.Err(), out.end(), out.printed()
	r.noteMilestone(n, false)
	if first := out.firstTime(); !first.IsZero() {
		w.FirstOutput = new(first.Sub(r.began))
	}
	value, isKnown, err := out.value()
	w.Value, w.Unvalued = value, !isKnown
	if err != nil && w.Err == nil {
		return fmt.Errorf("workflow %d %w", n, err)
	}
	return nil
}

func (r *run) noteMilestone(arrival int, isUnderWay bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if isUnderWay {
		r.underWay[arrival] = true
		r.waitedFor.Add(1)
	} else {
		delete(r.underWay, arrival)
		r.waitedFor.Add(-1)
	}
	r.milestones.Add(1)
	r.events.Add(1)
}
