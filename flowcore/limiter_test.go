package flowcore_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// A starts notes the time at which each packet's attempts start.
type starts struct {
	began time.Time
	mu    sync.Mutex
	of    map[int][]time.Duration
}

func newStarts() *starts { return &starts{began: time.Now(), of: map[int][]time.Duration{}} }

func (s *starts) note(packet int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.of[packet] = append(s.of[packet], time.Since(s.began))
}

func seconds(all ...float64) []time.Duration {
	durations := make([]time.Duration, len(all))
	for i, s := range all {
		durations[i] = time.Duration(s * float64(time.Second))
	}
	return durations
}

func tokens(n int64) ledger.Usage { return ledger.Usage{Tokens: n} }

// An exactBucket is a provider's token bucket. A token is a minute's nanoseconds of level.
type exactBucket struct {
	perMinute   int64
	size, level int64
	updated     time.Time
}

func newExactBucket(perMinute int64, burst time.Duration) *exactBucket {
	size := perMinute * int64(burst)
	return &exactBucket{perMinute: perMinute, size: size, level: size, updated: time.Now()}
}

func (b *exactBucket) take(n int64) bool {
	b.level = min(b.size, b.level+b.perMinute*int64(time.Since(b.updated)))
	b.updated = time.Now()
	b.level -= n * int64(time.Minute)
	return b.level >= 0
}

// A strictProvider counts what a client gets wrong about its limits.
type strictProvider struct {
	mu               sync.Mutex
	requests, tokens *exactBucket
	inFlight, peak   int
	refusals         int
	calls, used      int64
	lastCall         time.Time
}

func newStrictProvider(limits flowcore.Limits) *strictProvider {
	return &strictProvider{
		requests: newExactBucket(limits.RequestsPerMinute, limits.Burst),
		tokens:   newExactBucket(limits.TokensPerMinute, limits.Burst),
	}
}

func (p *strictProvider) call(tokens int64, takes time.Duration) {
	p.mu.Lock()
	if !p.requests.take(1) || !p.tokens.take(tokens) {
		p.refusals++
	}
	p.calls++
	p.used += tokens
	p.lastCall = time.Now()
	p.inFlight++
	p.peak = max(p.peak, p.inFlight)
	p.mu.Unlock()

	time.Sleep(takes)
	p.mu.Lock()
	p.inFlight--
	p.mu.Unlock()
}

// shareUsed returns how much of the tighter allowance was used, up to the last call.
func (p *strictProvider) shareUsed(limits flowcore.Limits, began time.Time) float64 {
	minutes := (p.lastCall.Sub(began) + limits.Burst).Minutes()
	return max(float64(p.calls)/float64(limits.RequestsPerMinute), float64(p.used)/float64(limits.TokensPerMinute)) / minutes
}

// callStage calls the provider once an attempt. A packet is its tokens, of at most 1,000.
func (p *strictProvider) callStage(limiter *flowcore.Limiter, book *ledger.Ledger, metered bool) Flow {
	stage := Stage{Limiter: limiter, Job: func(j Job, n int) (int, error) {
		return 0, j.Blocking(func(ctx context.Context) error {
			takes := time.Duration(n) * 3 * time.Millisecond
			if !metered {
				p.call(int64(n), takes)
				j.Charge(tokens(int64(n)))
				return nil
			}
			end, err := book.Begin(ctx, ledger.Call{Estimate: tokens(1000)})
			if err == nil {
				p.call(int64(n), takes)
				end(ledger.Reply{Usage: tokens(int64(n))})
			}
			return err
		})
	}}
	if !metered {
		stage.Describe = func(_, _ int, spec *flowcore.Spec) { spec.Estimate = tokens(1000) }
	}
	return flowcore.New(stage)
}

func TestTwoHundredRequestsUseTheirLimiterFullyAndAreNeverRefused(t *testing.T) {
	for name, limits := range map[string]flowcore.Limits{
		"requests are scarce": {InFlight: 8, RequestsPerMinute: 47, TokensPerMinute: 100_000, Burst: time.Minute},
		"tokens are scarce":   {InFlight: 8, RequestsPerMinute: 500, TokensPerMinute: 17_000, Burst: time.Minute},
		"a short burst":       {InFlight: 16, RequestsPerMinute: 500, TokensPerMinute: 30_000, Burst: 10 * time.Second},
	} {
		for _, metered := range []bool{false, true} {
			onBothDrivers(t, func(t *testing.T, r *recorder) {
				provider := newStrictProvider(limits)
				config := flowcore.Config{Driver: r.Driver, Ledger: ledger.New(ledger.Rates{})}
				flow := provider.callStage(flowcore.NewLimiter(limits), config.Ledger, metered)
				random := rand.New(rand.NewPCG(1, 2))
				var requests sync.WaitGroup
				for range 200 {
					n := 100 + random.IntN(900)
					requests.Go(func() {
						_, err := flow.Do(t.Context(), config, n)
						assert.NoError(t, err)
					})
				}
				requests.Wait()
				share := provider.shareUsed(limits, r.began)
				t.Logf("%s, metered %v: %.1f%% of the allowance, %d at once", name, metered, 100*share, provider.peak)
				require.Zero(t, provider.refusals, name)
				require.LessOrEqual(t, provider.peak, limits.InFlight, name)
				require.GreaterOrEqual(t, share, 0.95, name)
			})
		}
	}
}

// A refund that ignored the time in which the provider's bucket was full would be refused here.
func TestARefundNeverPutsALimiterAheadOfItsProvider(t *testing.T) {
	for seed := range uint64(30) {
		synctest.Test(t, func(t *testing.T) {
			limits := flowcore.Limits{RequestsPerMinute: 6000, TokensPerMinute: 60_000, Burst: 2 * time.Second}
			provider := newStrictProvider(limits)
			flow := provider.callStage(flowcore.NewLimiter(limits), nil, false)
			random := rand.New(rand.NewPCG(seed, 0))
			var requests sync.WaitGroup
			for range 20 {
				batch := make([]int, 1+random.IntN(4))
				for i := range batch {
					batch[i] = []int{400, 1000}[random.IntN(2)]
				}
				requests.Go(func() { _, _ = flow.Map(t.Context(), flowcore.Config{}, batch) })
				time.Sleep(time.Duration(random.IntN(4000)) * time.Millisecond)
			}
			requests.Wait()
			require.Zero(t, provider.refusals, "seed %d", seed)
		})
	}
}

func TestALimiterServesRunsInTheOrderThatTheyCame(t *testing.T) {
	for _, limits := range []flowcore.Limits{{InFlight: 1}, {RequestsPerMinute: 60, Burst: time.Second}} {
		onBothDrivers(t, func(t *testing.T, r *recorder) {
			started := newStarts()
			flow := flowcore.New(Stage{
				Limiter: flowcore.NewLimiter(limits),
				Timeout: 2 * time.Second, // waiting does not use it up
				Job: func(j Job, n int) (int, error) {
					started.note(n)
					return sleep(j, 1)
				},
			})
			var runs sync.WaitGroup
			for _, batch := range [][]int{{0, 1, 2}, {3}, {4, 5}} {
				runs.Go(func() {
					_, err := flow.Map(t.Context(), flowcore.Config{Driver: r.Driver}, batch)
					assert.NoError(t, err)
				})
				time.Sleep(time.Millisecond)
			}
			runs.Wait()
			for n := range 6 {
				require.Equal(t, seconds(float64(n)), started.of[n])
			}
		})
	}
}

func TestCancellingAWaitCostsNothingAndFreesItsPlace(t *testing.T) {
	for _, limits := range []flowcore.Limits{{InFlight: 1}, {RequestsPerMinute: 6, Burst: time.Second}} {
		onBothDrivers(t, func(t *testing.T, r *recorder) {
			flow := flowcore.New(Stage{Limiter: flowcore.NewLimiter(limits), Job: sleep})
			run := flow.Start(t.Context(), r.Config, nil)
			_, _ = run.Push(t.Context(), 10)
			waiting, _ := run.Push(t.Context(), 10)
			_, _ = run.Push(t.Context(), 1)
			time.Sleep(time.Second)
			waiting.Cancel()
			require.NoError(t, run.Await())
			require.Equal(t, neverStarted, r.eventsOf(1))
			require.Equal(t, 11*time.Second, r.elapsed())
		})
	}
}

func TestWorkThatWaitsForALimiterCountsAsQueued(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		flow := flowcore.New(Stage{Limiter: flowcore.NewLimiter(flowcore.Limits{InFlight: 1}), Queue: 2, Job: sleep})
		run := flow.Start(t.Context(), r.Config, nil)
		for range 5 {
			_, _ = run.Push(t.Context(), 1)
		}
		require.Equal(t, 2*time.Second, r.elapsed(), "the last push had to wait")
		require.NoError(t, run.Await())
		for _, e := range r.events {
			require.LessOrEqual(t, e.InFlight, 1)
			require.LessOrEqual(t, e.Queued, 2)
		}
	})
}

func TestARefusalSlowsEveryoneAndCostsNothing(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		started := newStarts()
		flow := flowcore.New(Stage{
			Limiter:  flowcore.NewLimiter(flowcore.Limits{}),
			Retries:  1,
			Describe: func(_, _ int, spec *flowcore.Spec) { spec.Estimate = messages(5) },
			Job: func(j Job, n int) (int, error) {
				started.note(n)
				if n == 0 && j.Attempt() == 1 {
					return 0, flowcore.RetryAfter(errBoom, 30*time.Second)
				}
				return 0, nil
			},
		})
		var other sync.WaitGroup
		other.Go(func() {
			time.Sleep(time.Second)
			_, _ = flow.Do(t.Context(), flowcore.Config{}, 1)
		})
		_, err := flow.Do(t.Context(), r.Config, 0)
		require.NoError(t, err)
		other.Wait()
		require.Equal(t, map[int][]time.Duration{0: seconds(0, 30), 1: seconds(30)}, started.of)
		totals := r.Ledger.Totals()
		require.EqualValues(t, 1, totals.Refused)
		require.EqualValues(t, 5, totals.Usage.Messages)
	})
}

func TestWhatCouldNeverPassALimiterFailsAtOnce(t *testing.T) {
	onBothDrivers(t, func(t *testing.T, r *recorder) {
		limiter := flowcore.NewLimiter(flowcore.Limits{InFlight: 1, TokensPerMinute: 100})
		inner := flowcore.New(Stage{Limiter: limiter, Job: echo, Describe: func(n, _ int, spec *flowcore.Spec) {
			spec.Estimate = tokens(int64(n))
		}})
		_, err := inner.Do(t.Context(), r.Config, 101)
		require.ErrorContains(t, err, "an estimate of 101 tokens is more than the limiter ever has")
		require.Equal(t, neverStarted, r.eventsOf(0))

		_, err = flowcore.New(Stage{Limiter: limiter, Job: nest(inner, flowcore.Config{})}).Do(t.Context(), r.Config, 1)
		require.ErrorContains(t, err, "started by a job that holds its limiter")
		_, err = inner.Do(t.Context(), r.Config, 100)
		require.NoError(t, err)
		require.Zero(t, r.elapsed())
	})
}

// nest returns a job that runs its packet through another flow.
func nest(inner Flow, config flowcore.Config) func(Job, int) (int, error) {
	return func(j Job, n int) (out int, err error) {
		err = j.Blocking(func(ctx context.Context) error {
			out, err = inner.Do(ctx, config, n)
			return err
		})
		return out, err
	}
}
