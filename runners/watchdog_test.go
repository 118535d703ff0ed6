package runners

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/runners/internal/audit"
)

type fakeResponder struct {
	pingErr     error
	interrupted bool
}

func (r *fakeResponder) Ping() error { return r.pingErr }
func (r *fakeResponder) Interrupt()  { r.interrupted = true }

var errBroken = errors.New("broken")

func TestARunThatEndsInTimeIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := new(fakeResponder)
		ctx, dog := startWatchdog(t.Context(), r, time.Minute)
		time.Sleep(time.Minute)
		require.NoError(t, ctx.Err())
		require.NoError(t, dog.Stop())
		require.False(t, r.interrupted)
	})
}

func TestARunIsEndedWithItsCause(t *testing.T) {
	for name, c := range map[string]struct {
		pingErr error
		act     func(dog *watchdog, cancel func())
		want    error
	}{
		"it hangs":                  {want: audit.ErrWrongWork},
		"the fakeResponder is dead": {pingErr: errBroken, want: errBroken},
		"it is aborted":             {act: func(w *watchdog, _ func()) { w.abort(errBroken) }, want: errBroken},
		"the caller cancels":        {act: func(_ *watchdog, cancel func()) { cancel() }, want: context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				caller, cancel := context.WithCancel(t.Context())
				defer cancel()
				r := &fakeResponder{pingErr: c.pingErr}
				ctx, dog := startWatchdog(caller, r, time.Minute)
				if c.act != nil {
					c.act(dog, cancel)
				}
				<-ctx.Done()
				synctest.Wait()
				require.True(t, r.interrupted, "a runner in a system call must be woken")
				require.ErrorIs(t, dog.Stop(), c.want)
			})
		})
	}
}
