package flowcore_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/flowcore/poller"
	"github.com/flowbench/flowbench/ledger"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line, parsed later, overrides it
	goleak.VerifyTestMain(m)
}

type (
	Job   = flowcore.Job
	Stage = flowcore.Stage[int, int]
	Flow  = flowcore.Flow[int, int]
)

var errBoom = errors.New("boom")

// clockPoller has no descriptors, so a PollDriver on it follows synctest's clock.
type clockPoller chan error

func (clockPoller) Name() string                  { return "clock" }
func (clockPoller) Watch(int, poller.Ready) error { return errors.ErrUnsupported }
func (clockPoller) Close() error                  { return nil }

func (p clockPoller) Wake() error {
	select {
	case p <- nil:
	default:
	}
	return nil
}

func (p clockPoller) Wait(timeout time.Duration) ([]poller.Event, error) {
	var expired <-chan time.Time
	if timeout >= 0 {
		expired = time.After(timeout)
	}
	select {
	case err := <-p:
		return nil, err
	case <-expired:
		return nil, nil
	}
}

// A rig is a config whose ledger and events are kept. Everything costs 1.
type rig struct {
	flowcore.Config
	began  time.Time
	events []flowcore.Event
}

func newRig(driver flowcore.Driver) *rig {
	r := &rig{began: time.Now()}
	r.Driver, r.Ledger = driver, ledger.New(ledger.Rates{PerAttempt: 1, PerMessage: 1})
	r.Observers = []func(flowcore.Event){func(e flowcore.Event) { r.events = append(r.events, e) }}
	return r
}

func (r *rig) elapsed() time.Duration { return time.Since(r.began) }

// story returns one packet's events.
func (r *rig) story(packet int64) string {
	var kinds []string
	for _, e := range r.events {
		if e.Packet == packet {
			kinds = append(kinds, e.Kind.String())
		}
	}
	return strings.Join(kinds, " ")
}

// checkRules holds every test's events to the contract.
func (r *rig) checkRules(t require.TestingT) {
	var n [ledger.Cancel + 1]int64
	for _, e := range r.events {
		n[e.Kind]++
	}
	totals := r.Ledger.Totals()
	require.Equal(t, ledger.Events{Push: n[0], Pull: n[1], Async: n[2], Pop: n[3], Complete: n[4], Error: n[5], Cancel: n[6]}, totals.Events)
	require.Equal(t, n[ledger.Push], n[ledger.Complete]+n[ledger.Error]+n[ledger.Cancel])
	require.Equal(t, []int64{totals.Attempts, totals.Attempts, totals.Attempts}, n[ledger.Pull:ledger.Complete])
	require.EqualValues(t, totals.Attempts+totals.Usage.Messages, totals.Cost)
}

// onBoth runs a test on each driver, on a fake clock.
func onBoth(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Helper()
	for _, polled := range []bool{false, true} {
		t.Run(fmt.Sprint("polled=", polled), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(nil)
				if polled {
					d, err := flowcore.NewPollDriver(make(clockPoller, 1))
					require.NoError(t, err)
					defer func() { require.NoError(t, d.Close()) }()
					r.Driver = d
				}
				test(t, r)
				r.checkRules(t)
			})
		})
	}
}

// sleep is a job that takes as many seconds as its packet says, and fails if
// that is negative.
func sleep(j Job, n int) (int, error) {
	if err := j.Delay(time.Duration(max(n, -n)) * time.Second); err != nil {
		return 0, err
	}
	if n < 0 {
		return 0, errBoom
	}
	return n, nil
}

func limit(n int) flowcore.Strategy { return flowcore.MaxInFlight(n, flowcore.FIFO()) }

func timeout(t *testing.T, d time.Duration) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

const (
	ranAnd     = "push pull async pop "
	neverBegan = "push cancel"
)
