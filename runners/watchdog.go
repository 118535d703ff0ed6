package runners

import (
	"context"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/runners/internal/audit"
)

const watchInterval = time.Second

// watched is what the watchdog needs of a *sockets.Responder.
type watched interface {
	Ping() error
	Interrupt()
}

// A watchdog ends a run that would otherwise hang.
type watchdog struct {
	responder watched
	allowed   time.Duration
	abort     context.CancelCauseFunc

	stop chan struct{} // closed by Stop
	done chan error    // gets the cause of the run's context, once watching has ended
}

// startWatchdog returns the context for a run. It ends with ctx, on abort, when the
// responder stops answering, or when the run has taken longer than allowed.
// Every read on the responder's sockets then ends too, which wakes a runner
// that is blocked in a system call.
func startWatchdog(ctx context.Context, responder watched, allowed time.Duration) (context.Context, *watchdog) {
	ctx, abort := context.WithCancelCause(ctx)
	w := &watchdog{
		responder: responder,
		allowed:   allowed,
		abort:     abort,
		stop:      make(chan struct{}),
		done:      make(chan error, 1),
	}
	// Waiting for the goroutine keeps the cost of starting it out of the timed run.
	started := make(chan struct{})
	go func() {
		ticker := time.NewTicker(watchInterval)
		defer ticker.Stop()
		close(started)
		w.watch(ctx, ticker.C)
		w.done <- context.Cause(ctx)
	}()
	<-started
	return ctx, w
}

// timeAllowed returns a time that no honest run of the plan comes near.
func timeAllowed(plan *fixtures.Plan) time.Duration {
	attempts := 0
	for i := range plan.Steps {
		attempts += plan.Steps[i].MaxAttempts
	}
	return 2*plan.Longest + 30*time.Second + time.Duration(attempts)*time.Millisecond
}

func (w *watchdog) watch(ctx context.Context, ticks <-chan time.Time) {
	// Counting ticks rather than time lets a suspended process carry on.
	for waited := time.Duration(0); ; waited += watchInterval {
		select {
		case <-w.stop:
			return
		case <-ctx.Done():
			w.responder.Interrupt()
			return
		case <-ticks:
		}
		if err := w.responder.Ping(); err != nil {
			w.abort(err)
		} else if waited > w.allowed {
			w.abort(audit.Wrong("it was still running after %v, far longer than all the tasks in a row", waited))
		}
	}
}

// Stop ends the watch. It returns why the run's context ended, or nil if it did not.
func (w *watchdog) Stop() error {
	close(w.stop)
	cause := <-w.done
	w.abort(nil)
	return cause
}
