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

const (
	callKey      = "call" // a label and a header, which tie an entry to the provider's count
	promptTokens = 10
	mostOutput   = 4
)

// A flakyProvider streams a token a second as Anthropic does, and at random refuses a
// call or cuts its stream. A draw depends on the seed and the call, not on their order.
type flakyProvider struct {
	seed    uint64
	mu      sync.Mutex
	counted map[string]ledger.Usage // by call
}

func (p *flakyProvider) count(call string, usage ledger.Usage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counted[call] = usage
}

func (p *flakyProvider) RoundTrip(request *http.Request) (*http.Response, error) {
	_ = request.Body.Close()
	call := request.Header.Get(callKey)
	var number uint64
	_, _ = fmt.Sscan(call, &number)
	random := rand.New(rand.NewPCG(p.seed, number))
	p.count(call, ledger.Usage{})
	if random.IntN(8) == 0 {
		return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"2"}}, Body: http.NoBody}, nil
	}
	reader, writer := io.Pipe()
	stop := context.AfterFunc(request.Context(), func() { writer.CloseWithError(request.Context().Err()) })
	go func() {
		defer stop()
		writer.CloseWithError(p.stream(writer, call, 1+random.Int64N(mostOutput), random.IntN(8) == 0))
	}()
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: reader}, nil
}

func (p *flakyProvider) stream(w io.Writer, call string, tokens int64, cut bool) error {
	send := func(format string, args ...any) error {
		_, err := fmt.Fprintf(w, "data: "+format+"\n\n", args...)
		return err
	}
	p.count(call, ledger.Usage{InputTokens: promptTokens})
	err := send(`{"type":"message_start","message":{"model":"m","usage":{"input_tokens":%d,"output_tokens":0}}}`, promptTokens)
	for n := int64(1); n <= tokens && err == nil; n++ {
		time.Sleep(time.Second)
		p.count(call, ledger.Usage{InputTokens: promptTokens, OutputTokens: n})
		err = send(`{"type":"content_block_delta","delta":{"type":"text_delta","text":"word"}}`)
	}
	if cut || err != nil {
		return io.ErrUnexpectedEOF
	}
	err = send(`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":%d}}`, tokens)
	return errors.Join(err, send(`{"type":"message_stop"}`))
}

// A service is one random set-up: a capped ledger, a limiter, and a stage that calls the
// provider either through the meter or charging by hand.
type service struct {
	provider         *flakyProvider
	book             *ledger.Ledger
	client           *http.Client
	byHand           bool
	limit, perTenant ledger.Money

	mu      sync.Mutex
	charged map[string]ledger.Usage // by call, if byHand

	slots     int // of the limiter
	streaming atomic.Int64
	overLimit atomic.Bool
}

func newService(t *testing.T, seed uint64, random *rand.Rand) *service {
	t.Helper()
	s := &service{
		provider:  &flakyProvider{seed: seed, counted: map[string]ledger.Usage{}},
		byHand:    random.IntN(3) == 0,
		limit:     ledger.Money(400 + random.IntN(4000)),
		perTenant: ledger.Money(400 + random.IntN(3000)),
		slots:     random.IntN(5),
		charged:   map[string]ledger.Usage{},
	}
	const perToken = 1_000_000 * ledger.NanoDollar
	s.book = ledger.New(ledger.Rates{Models: map[string]ledger.ModelRates{"m": {Input: perToken, Output: 100 * perToken}}})
	require.NoError(t, s.book.SetCaps(ledger.Cap{Limit: s.limit}, ledger.Cap{Key: ledger.Tenant, Limit: s.perTenant}))
	s.client = &http.Client{Transport: meter.Transport(s.provider, s.book)}
	if s.byHand {
		s.client.Transport = s.provider
	}
	return s
}

func callName(packet, attempt int) string { return fmt.Sprint(100*packet + attempt) }

func (s *service) flow(random *rand.Rand) Flow {
	hasEstimate := s.byHand || random.IntN(2) == 0
	return flowcore.New(Stage{
		Limiter: flowcore.NewLimiter(flowcore.Limits{InFlight: s.slots, RequestsPerMinute: 120, Burst: 2 * time.Second}),
		Retries: random.IntN(3),
		Hedge:   time.Duration(random.IntN(3)) * time.Second,
		Timeout: time.Duration(random.IntN(6)) * 1100 * time.Millisecond,
		Describe: func(packet, attempt int, spec *flowcore.Spec) {
			spec.Labels = map[string]string{callKey: callName(packet, attempt)}
			if hasEstimate {
				spec.Model = "m"
				spec.Estimate = ledger.Usage{InputTokens: promptTokens, OutputTokens: mostOutput}
			}
		},
		Job: s.ask,
	})
}

// ask sometimes panics in the middle of the stream, and then leaves it open.
func (s *service) ask(j Job, packet int) (int, error) {
	call := callName(packet, j.Attempt())
	body := fmt.Sprintf(`{"model":"m","max_tokens":%d,"stream":true,"messages":[{"role":"user","content":%q}]}`,
		mostOutput, strings.Repeat("word", promptTokens))
	request, _ := http.NewRequestWithContext(j.Context(), http.MethodPost, "http://provider/v1/messages", strings.NewReader(body))
	request.Header.Set(callKey, call)
	response, err := s.client.Do(request)
	if err != nil {
		return 0, err
	}
	if response.StatusCode != http.StatusOK {
		return 0, flowcore.RetryAfter(errors.Join(errBoom, response.Body.Close()), time.Second)
	}
	if s.streaming.Add(1) > int64(s.slots) && s.slots > 0 && j.Context().Err() == nil {
		s.overLimit.Store(true)
	}
	defer s.streaming.Add(-1)
	sofar := ledger.Usage{InputTokens: promptTokens}
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		sofar.OutputTokens += int64(strings.Count(lines.Text(), "text_delta"))
		if s.byHand {
			s.charge(j, call, sofar)
		}
		if sofar.OutputTokens == 2 && (s.provider.seed+uint64(packet))%7 == 0 {
			panic("drawn")
		}
	}
	return 0, errors.Join(lines.Err(), response.Body.Close())
}

func (s *service) charge(j Job, call string, sofar ledger.Usage) {
	j.ChargeTotal(sofar)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.charged[call] = sofar
}

// serve makes three requests at once. Each is cancelled at some time, which may be too late.
func (s *service) serve(t *testing.T, random *rand.Rand) {
	t.Helper()
	flow := s.flow(random)
	config := flowcore.Config{Ledger: s.book, Observers: []func(flowcore.Event){func(flowcore.Event) {
		assert.LessOrEqual(t, s.book.Spent(), s.limit)
	}}}
	var requests sync.WaitGroup
	for i := range 3 {
		ctx := ledger.WithLabel(t.Context(), ledger.Tenant, fmt.Sprint(random.IntN(2)))
		ctx, cancel := context.WithTimeout(ctx, time.Duration(random.IntN(40))*500*time.Millisecond)
		requests.Go(func() {
			defer cancel()
			_, _ = flow.Map(ctx, config, []int{2 * i, 2*i + 1})
		})
	}
	requests.Wait()
	time.Sleep(time.Minute) // for the streams that were left open
	synctest.Wait()
}

func (s *service) check(t *testing.T) {
	t.Helper()
	snapshot := s.book.Snapshot()
	require.NoError(t, s.book.Err())
	require.Empty(t, snapshot.InFlight)
	require.False(t, s.overLimit.Load())
	require.LessOrEqual(t, snapshot.Totals.Cost, s.limit)
	for _, totals := range s.book.By(ledger.Tenant) {
		require.LessOrEqual(t, totals.Cost, s.perTenant)
	}
	// By hand, a job can charge only what has reached it.
	want := s.provider.counted
	if s.byHand {
		want = s.charged
	}
	billed := s.book.By(callKey)
	for call, usage := range want {
		totals := billed[call]
		if !s.byHand {
			require.EqualValues(t, 1, totals.Calls, "call %s", call)
		}
		if totals.Estimated == 0 {
			require.Equal(t, usage, totals.Usage, "call %s", call)
			require.EqualValues(t, usage.InputTokens+100*usage.OutputTokens, totals.Cost, "call %s", call)
		}
	}
	for call, totals := range billed {
		if _, counted := want[call]; !counted && totals.Estimated == 0 {
			require.Zero(t, totals.Cost, "call %s was never made", call)
		}
	}
}

func TestRandomServicesKeepTheirCapsAndBillWhatTheProviderCounted(t *testing.T) {
	var sum ledger.Totals
	for seed := range *services {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			s := newService(t, seed, random)
			s.serve(t, random)
			s.check(t)
			for _, e := range s.book.AppendEntries(nil) {
				sum.Add(&e)
			}
		})
		require.False(t, t.Failed(), "seed %d", seed)
	}
	t.Logf("%+v", sum)
	require.Positive(t, min(sum.Completed, sum.Failed, sum.Cancelled, sum.Refused, sum.Estimated), "every kind of ending was tried")
	require.Less(t, sum.Estimated, sum.Calls, "and not all calls were left out of the comparison")
}
