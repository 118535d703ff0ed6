package flowcore_test

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter"
)

var services = flag.Uint64("services", 1000, "how many random services to hold to their caps and bills")

// A billing is how a service's jobs report their calls.
type billing int

const (
	throughTheMeter billing = iota
	asItStreams             // by hand, from a counter
	afterwards              // by hand, from a client that takes no context, and so perhaps late
)

// A service is one random set-up: a capped ledger, a limiter, and a stage that calls the provider.
type service struct {
	provider *flakyProvider
	book     *ledger.Ledger
	client   *http.Client

	billing          billing
	hasEstimate      bool
	kinds            []requestKind // that its calls are drawn from
	limit, perTenant ledger.Money
	budget           ledger.Money // of each request; 0 is none

	slots     int // of the limiter
	streaming atomic.Int64
	overLimit atomic.Bool
	late      atomic.Int64 // charges
}

func newService(t *testing.T, seed uint64, random *rand.Rand) *service {
	t.Helper()
	s := &service{
		provider:    &flakyProvider{seed: seed, charged: map[string]charged{}},
		billing:     []billing{throughTheMeter, throughTheMeter, throughTheMeter, asItStreams, afterwards}[random.IntN(5)],
		hasEstimate: random.IntN(2) == 0,
		kinds:       []requestKind{limited},
		limit:       ledger.Money(400 + random.IntN(8000)),
		perTenant:   ledger.Money(400 + random.IntN(6000)),
		budget:      ledger.Money(random.IntN(2) * random.IntN(2000)),
		slots:       random.IntN(5),
	}
	rates := providerRates()
	if random.IntN(2) == 0 {
		model := rates.Models["m"]
		model.Window = window
		model.MaxOutput = longestOutput
		rates.Models["m"] = model
	}
	s.book = ledger.New(rates)
	require.NoError(t, s.book.SetCaps(ledger.Cap{Limit: s.limit}, ledger.Cap{Key: ledger.Tenant, Limit: s.perTenant}))
	s.client = &http.Client{Transport: s.provider}
	switch s.billing {
	case throughTheMeter:
		s.client.Transport = meter.Transport(s.provider, s.book)
		for kind := range requestKinds {
			if random.IntN(2) == 0 {
				s.kinds = append(s.kinds, kind)
			}
		}
	case asItStreams:
		s.hasEstimate = true // or nothing would bound the part of a stream that the job did not see
	case afterwards:
	}
	return s
}

func callName(packet, attempt int) string { return fmt.Sprint(100*packet + attempt) }

func (s *service) flow(random *rand.Rand) Flow {
	stage := Stage{
		Limiter: flowcore.NewLimiter(flowcore.Limits{InFlight: s.slots, RequestsPerMinute: 120, Burst: 2 * time.Second}),
		Retries: random.IntN(3),
		Hedge:   time.Duration(random.IntN(3)) * time.Second,
		Timeout: time.Duration(random.IntN(6)) * 1100 * time.Millisecond,
		Describe: func(packet, attempt int, spec *flowcore.Spec) {
			spec.Labels = map[string]string{callKey: callName(packet, attempt)}
			if s.billing != throughTheMeter || s.hasEstimate {
				spec.Model = "m"
			}
			if s.hasEstimate {
				spec.Estimate = ledger.Usage{InputTokens: promptTokens, OutputTokens: mostOutput}
			}
		},
		Job: s.ask,
	}
	if s.billing == afterwards {
		stage.Job = s.askWithoutContext
	}
	if random.IntN(4) == 0 {
		stage.Review = acceptAll(1 + random.IntN(3))
	}
	return flowcore.New(stage)
}

func (s *service) send(ctx context.Context, packet, attempt int) (*http.Response, error) {
	kind := s.kinds[(s.provider.seed+uint64(7*packet+attempt))%uint64(len(s.kinds))]
	response, err := s.client.Do(kind.request(ctx, callName(packet, attempt)))
	if err == nil && response.StatusCode != http.StatusOK {
		return nil, flowcore.RetryAfter(errors.Join(errBoom, response.Body.Close()), time.Second)
	}
	return response, err
}

// ask sometimes panics in the middle of the stream, and then leaves it open.
func (s *service) ask(j Job, packet int) (int, error) {
	response, err := s.send(j.Context(), packet, j.Attempt())
	if err != nil {
		return 0, err
	}
	if s.streaming.Add(1) > int64(s.slots) && s.slots > 0 && j.Context().Err() == nil {
		s.overLimit.Store(true)
	}
	defer s.streaming.Add(-1)
	sofar := ledger.Usage{InputTokens: promptTokens}
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		sofar.OutputTokens += int64(strings.Count(lines.Text(), "word"))
		if s.billing == asItStreams {
			j.ChargeTotal(sofar)
		}
		if sofar.OutputTokens == 2 && (s.provider.seed+uint64(packet))%7 == 0 {
			panic("drawn")
		}
	}
	return 0, errors.Join(lines.Err(), response.Body.Close())
}

// askWithoutContext leaves its call behind when it is interrupted.
func (s *service) askWithoutContext(j Job, packet int) (int, error) {
	attempt := j.Attempt()
	ctx := j.Context()
	done := make(chan error, 1)
	go func() {
		response, err := s.send(context.WithoutCancel(ctx), packet, attempt)
		if err == nil {
			_, _ = io.Copy(io.Discard, response.Body)
			err = response.Body.Close()
			j.Charge(s.provider.chargeFor(callName(packet, attempt)).usage)
			if j.Attempt() == 0 {
				s.late.Add(1)
			}
		}
		done <- err
	}()
	select {
	case err := <-done:
		return 0, err
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// serve makes three requests at once. Each is cancelled at some time, which may be too late,
// or never. One that is never cancelled must end by itself.
func (s *service) serve(t *testing.T, random *rand.Rand) {
	t.Helper()
	flow := s.flow(random)
	config := flowcore.Config{Ledger: s.book, Budget: s.budget}
	var requests sync.WaitGroup
	for i := range 3 {
		ctx := ledger.WithLabel(t.Context(), ledger.Tenant, fmt.Sprint(random.IntN(2)))
		ctx = ledger.WithLabel(ctx, batchKey, fmt.Sprint(i))
		patience := time.Duration(random.IntN(60)) * 500 * time.Millisecond
		if patience > 20*time.Second {
			patience = 24 * time.Hour
		}
		ctx, cancel := context.WithTimeout(ctx, patience)
		requests.Go(func() {
			defer cancel()
			began := time.Now()
			_, _ = flow.Map(ctx, config, []int{3 * i, 3*i + 1, 3*i + 2})
			assert.Less(t, time.Since(began), 24*time.Hour)
		})
	}
	requests.Wait()
	time.Sleep(2 * time.Minute) // for the streams that were left open
	synctest.Wait()
}

// checkLimits holds the provider's own bill to the caps and the budget. It reports whether a cap was passed.
func (s *service) checkLimits(t *testing.T) (passed bool) {
	t.Helper()
	isBounded := s.hasEstimate
	if s.billing == throughTheMeter {
		isBounded = !slices.ContainsFunc(s.kinds, requestKind.mayCostMoreThanItShows)
	}
	limits := map[string]ledger.Money{"": s.limit, ledger.Tenant: s.perTenant, batchKey: s.budget}
	for key, limit := range limits {
		for label, bill := range s.provider.billsBy(key) {
			if limit == 0 || bill.total <= limit {
				continue
			}
			require.LessOrEqual(t, bill.total-bill.dearest, limit, "%s %s is passed by more than one call", key, label)
			if key != batchKey {
				require.False(t, isBounded, "%s %s is passed by work that has a bound", key, label)
				require.ErrorIs(t, s.book.Err(), ledger.ErrCap, "%s %s is passed in silence", key, label)
				passed = true
			}
		}
	}
	// A late charge comes on top of its attempt's estimate, and a call that got no reply may have been rerouted.
	if isBounded && s.late.Load() == 0 && (s.billing != throughTheMeter || s.book.Totals().Unreported == 0) {
		require.NoError(t, s.book.Err())
	}
	return passed
}

// checkBill requires of each call that the bill is right, or says that it is not.
func (s *service) checkBill(t *testing.T) {
	t.Helper()
	require.Empty(t, s.book.Snapshot().InFlight)
	require.False(t, s.overLimit.Load())
	billed := s.book.By(callKey)
	for call, charge := range s.provider.charged {
		totals := billed[call]
		if s.billing == throughTheMeter {
			require.EqualValues(t, 1, totals.Calls, "call %s", call)
		}
		if totals.Estimated == 0 {
			require.Equal(t, charge.usage, totals.Usage, "call %s", call)
			require.Equal(t, charge.cost, totals.Cost, "call %s", call)
		}
	}
	for call, totals := range billed {
		if _, wasMade := s.provider.charged[call]; !wasMade && totals.Estimated == 0 {
			require.Zero(t, totals.Cost, "call %s was never made", call)
		}
	}
}

func TestRandomServicesKeepTheProvidersOwnBillWithinTheirCaps(t *testing.T) {
	var sum ledger.Totals
	var passed, late int64
	for seed := range *services {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			s := newService(t, seed, random)
			s.serve(t, random)
			s.checkBill(t)
			if s.checkLimits(t) {
				passed++
			}
			late += s.late.Load()
			for _, e := range s.book.AppendEntries(nil) {
				sum.Add(&e)
			}
		})
		require.False(t, t.Failed(), "seed %d", seed)
	}
	t.Logf("%d services passed a cap by one call, and said so; %d late charges; %+v", passed, late, sum)
	require.Positive(t, min(sum.Completed, sum.Failed, sum.Cancelled, sum.Refused, sum.Estimated, passed, late), "every kind of ending was tried")
	require.Less(t, sum.Estimated, sum.Calls, "and not all calls were left out of the comparison")
}
