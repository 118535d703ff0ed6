//go:build unix

package poller

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

const leastSlack = 50 * time.Microsecond

// A nicedKernel ends every wait as late as Linux may under nice, with nothing ready.
type nicedKernel struct{ waiter }

func (nicedKernel) wait(timeout time.Duration, events []Event) ([]Event, error) {
	time.Sleep(timeout + max(leastSlack, timeout/200))
	return events, nil
}

func TestALongWaitIsNoLaterThanAShortOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &unixPoller{waiter: nicedKernel{}, pipe: closedPipe}
		for timeout := time.Microsecond; timeout < time.Hour; timeout += timeout / 7 {
			start := time.Now()
			require.Empty(t, wait(t, p, timeout))
			late := time.Since(start) - timeout
			require.GreaterOrEqual(t, late, time.Duration(0), timeout)
			require.LessOrEqual(t, late, leastSlack+5*time.Microsecond, timeout)
		}
	})
}

func TestOnlyALongWaitIsShortened(t *testing.T) {
	for _, whole := range []time.Duration{-1, 0, time.Millisecond, shortWait} {
		require.Equal(t, whole, ShortenWait(whole))
	}
	for wait := shortWait + 1; wait < time.Hour; wait *= 2 {
		asked := ShortenWait(wait)
		require.Less(t, asked+asked/200, wait)
		require.Greater(t, asked, wait-wait/100)
	}
}
