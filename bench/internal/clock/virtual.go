//go:build linux && amd64

package clock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flowbench/flowbench/bench/internal/bubble"
)

// Virtual runs f in a bubble of [testing/synctest], whose clock the tree's processes share. [Check] says whether it can.
func Virtual(ctx context.Context, o Options, f Func) (Report, error) {
	t, err := newTracer(o, ctx.Err)
	if err != nil {
		return Report{}, err
	}
	t.takeCore()
	defer t.releaseCore()
	// The kernel takes requests about a thread only from the one that traces it. These channels are made
	// outside the bubble, so its time stands still while the tracer works.
	work, done := make(chan func()), make(chan struct{})
	go func() {
		runtime.LockOSThread() // for good: when this thread ends, the kernel kills all that it still traces
		defer close(done)
		_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0) // so that its pauses are as short as it asks
		for task := range work {
			task()
			done <- struct{}{}
		}
	}()
	v := &virtualTree{tracer: t, onTracer: func(task func()) { work <- task; <-done }}
	b := bubble.Start(func() { v.conduct(f) })
	<-b.Done()
	close(work)
	<-done
	t.closeFiles()
	if b.Leaked() {
		t.fail(errors.New("a goroutine outlived its run"))
	}
	return Report{CPU: t.cpu, Refused: t.refused(), Allowed: t.reached, Paced: t.paced}, cmp.Or(t.err, b.Err())
}

// A virtualTree takes turns: the goroutines run until they all wait, and then the processes do.
type virtualTree struct {
	tracer   *tracer
	onTracer func(task func())
	// stirred has a value if there are requests, or the function has returned.
	stirred chan struct{}

	mu       sync.Mutex
	requests []func(*tracer)
	activity Activity
}

// ask has the tracer do something in its next turn, which is in this same instant.
func (v *virtualTree) ask(request func(*tracer)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.requests = append(v.requests, request)
	select {
	case v.stirred <- struct{}{}:
	default:
	}
}

func (v *virtualTree) Start(c Command) *Job { return v.start(c.Args[0], c) }

func (v *virtualTree) start(program string, c Command) *Job {
	f := &family{job: &Job{done: make(chan struct{})}}
	f.job.processes = func() int { return int(f.size.Load()) }
	f.door, _ = c.Door.(*listener)
	v.ask(func(t *tracer) {
		if err := t.launch(program, c, f); err != nil {
			t.ends = append(t.ends, func() { f.job.end(err) })
		}
	})
	return f.job
}

func (v *virtualTree) Terminate() { v.ask(func(t *tracer) { t.signalAll(unix.SIGTERM) }) }

func (v *virtualTree) Coarsen(grain time.Duration) { v.ask(func(t *tracer) { t.grain = grain }) }

func (v *virtualTree) Activity() Activity {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.activity
}

// conduct is the bubble's first goroutine. While it is not asleep, the bubble's time cannot move.
func (v *virtualTree) conduct(f Func) {
	t := v.tracer
	v.stirred = make(chan struct{}, 1)
	time.Sleep(time.Until(t.epoch)) // a bubble begins in the year 2000
	ctx, cancel := context.WithCancel(context.Background())
	hasReturned := false
	var running sync.WaitGroup
	running.Go(func() {
		defer v.ask(func(*tracer) { hasReturned = true })
		f(ctx, v)
	})
	for !hasReturned && t.err == nil {
		synctest.Wait()
		v.takeTurn()
	}
	v.onTracer(t.killAll)
	cancel()
	running.Wait()
	time.Sleep(time.Hour) // for the goroutines that linger over a connection
}

// takeTurn gives the processes their turn. If that brings nothing for the goroutines, it then sleeps until there is more to do.
func (v *virtualTree) takeTurn() {
	t := v.tracer
	select {
	case <-v.stirred:
	default:
	}
	v.mu.Lock()
	requests := v.requests
	v.requests = nil
	v.mu.Unlock()

	now := time.Since(t.epoch)
	var pause time.Duration
	v.onTracer(func() { pause = t.step(now, requests) })
	v.mu.Lock()
	v.activity = t.activity
	v.activity.IsPaced = t.isPaced
	v.mu.Unlock()
	for _, deliver := range t.deliveries {
		deliver()
	}
	t.deliveries = nil
	if pause > 0 {
		// This lets the bubble's time move. It stops early if a goroutine's own timer leads to a request.
		timer := time.NewTimer(pause)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-v.stirred:
		}
	}
}

// step moves the clock, and lets the processes do all that they can in that instant. It returns how long it is until they can do more.
//
// It does one thing at a time, and lets them settle after each. So they race only with their own threads.
func (t *tracer) step(now time.Duration, requests []func(*tracer)) (pause time.Duration) {
	if t.isPaced {
		t.pace(now - t.now)
		t.settle() // they may have been woken from outside
	}
	if now != t.now {
		t.setTime(now)
	}
	for _, request := range requests {
		request(t)
		t.settle()
	}
	const mostDeliveries = 64 // so that a process which writes without end does not fill the memory
	for t.watch(); t.err == nil && len(t.deliveries) < mostDeliveries; t.settle() {
		next := t.next()
		switch {
		case next != nil && next.at <= now:
			t.cancel(next)
			t.activity.Wakeups++
			next.fire()
			t.watch()
		case t.readFiles() || t.writeFiles():
		default:
			t.deliveries, t.ends = slices.Concat(t.deliveries, t.ends), nil // a job ends after all of its output
			return t.pauseUntil(next)
		}
	}
	return 0
}

func (t *tracer) pauseUntil(next *deadline) time.Duration {
	pause := time.Hour // then Watch gets to see that nothing happens
	if t.isPaced {
		pause = max(time.Millisecond, time.Since(t.pacedTil)) // so that it catches up at once
	}
	if next != nil {
		pause = min(pause, max(next.at-t.now, t.grain))
	}
	return pause
}

// probeName makes this binary try what virtual time needs.
const probeName = "flowbench-clock-probe"

// probe runs in the tree.
func probe() error {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	began := time.Now()
	pause := unix.NsecToTimespec(int64(time.Millisecond))
	for errors.Is(unix.Nanosleep(&pause, &pause), unix.EINTR) {
	}
	if took := time.Since(began); took%time.Microsecond != 0 || took < time.Millisecond {
		return fmt.Errorf("a sleep of 1ms took %v", took)
	}
	return listener.Close()
}

// Check returns why virtual time cannot be used here, or nil. It finds out by trying.
var Check = sync.OnceValue(func() error {
	var failure error
	var output strings.Builder
	const patience = 5 * time.Second
	watch := func(s Status) error {
		if s.Effort > patience || s.Elapsed > time.Hour {
			return errors.New("a trial run did not end")
		}
		return nil
	}
	_, err := Virtual(context.Background(), Options{Watch: watch}, func(ctx context.Context, tree Tree) {
		job := tree.(*virtualTree).start("/proc/self/exe", Command{Args: []string{probeName}, Stdout: io.Discard, Stderr: &output}) //nolint:errcheck // Virtual gives no other
		select {
		case <-job.Done():
			failure = job.Err()
		case <-ctx.Done():
		}
	})
	if text := strings.TrimSpace(output.String()); text != "" {
		failure = errors.New(text)
	}
	if err = cmp.Or(err, failure); err != nil {
		return fmt.Errorf("this system does not allow virtual time (%w)", err)
	}
	return nil
})
