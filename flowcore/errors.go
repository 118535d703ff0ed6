package flowcore

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

var (
	// ErrCancelled is wrapped by the error of every cancelled packet, together
	// with the reason: the context's cause, [ErrBudget] or another below.
	ErrCancelled = errors.New("cancelled")
	// ErrBudget is the reason once a run has spent its [Config.Budget]. The error of a
	// metered call that the budget refuses wraps it too.
	ErrBudget = ledger.ErrBudget
	// ErrNeedFailed is the reason for a [Node] whose need did not complete.
	ErrNeedFailed = errors.New("a packet that it needs did not complete")
	// ErrTimeout ends an attempt or a wait that took too long.
	ErrTimeout = errors.New("timed out")
	// ErrRejected is the error of a packet whose result was turned down in review.
	ErrRejected = errors.New("rejected in review")
	// ErrClosed reports the use of an awaited run, a closed driver or handle,
	// or a Job that has returned.
	ErrClosed = errors.New("flowcore: already closed")
)

// A StageError is the error of a packet whose last attempt failed.
type StageError struct {
	Stage    string
	Attempts int
	Err      error
}

func (e *StageError) Error() string {
	return fmt.Sprintf("stage %q, attempt %d: %v", e.Stage, e.Attempts, e.Err)
}

func (e *StageError) Unwrap() error { return e.Err }

// isFailure tells a job's failure from a cancellation or rejection. It looks
// at the outermost error only, because each kind can wrap the other.
func isFailure(err error) bool {
	_, ok := err.(*StageError) //nolint:errorlint // see above
	return ok
}

// A PanicError is a panic in a job or a hook, or a call of runtime.Goexit.
type PanicError struct {
	Value any // what recover returned; nil for Goexit
	Stack []byte
}

func (e *PanicError) Error() string {
	if e.Value == nil {
		return fmt.Sprintf("the job called runtime.Goexit\n%s", e.Stack)
	}
	return fmt.Sprintf("panic: %v\n%s", e.Value, e.Stack)
}

// Unwrap returns the panic's value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// newPanicError must be called by the deferred function that recovered value,
// while the stack is still that of the panic. A panic that is relayed from
// another goroutine keeps the stack that it came with.
func newPanicError(value any) *PanicError {
	if relayed, ok := value.(*PanicError); ok {
		return relayed
	}
	return &PanicError{Value: value, Stack: debug.Stack()}
}

func isPanic(err error) bool { return errors.As(err, new(*PanicError)) }

// Permanent marks an error that another attempt cannot mend, so none is made.
// It returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// RetryAfter marks an error as the provider's refusal, such as a 429, with the time
// that it said to stay away, or 0. The retry waits at least that long, and so does all
// that shares the attempt's [Limiter]. A refused call uses nothing, so [Spec.Estimate]
// is dropped. It returns nil for nil.
//
// A job whose calls go through package meter has no need of it.
func RetryAfter(err error, d time.Duration) error {
	if err == nil {
		return nil
	}
	return &refusalError{error: err, after: d}
}

type refusalError struct {
	error
	after time.Duration
}

func (e *refusalError) Unwrap() error { return e.error }

func retryable(err error) bool {
	refusedByLedger := errors.Is(err, ledger.ErrCap) || errors.Is(err, ErrBudget) || errors.Is(err, ledger.ErrUnpriced)
	return !errors.As(err, new(permanentError)) && !isPanic(err) && !refusedByLedger
}
