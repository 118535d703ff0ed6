package example_test

import (
	"context"
	"io"
	"math"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/stretchr/testify/require"
	"google.golang.org/genai"
)

const anyReply = "[{text: Yes., output_tokens: 100}]"

var hello = question{text: "Hello"}

func TestErrorsAreTheSDKsOwn(t *testing.T) {
	for name, c := range map[string]struct {
		model                     string
		asked                     question
		status                    int
		openai, anthropic, gemini string // the error's type
		says                      string // a regular expression
	}{
		"over rpm":          {"rpm: 1", hello, 429, "requests", "rate_limit_error", "RESOURCE_EXHAUSTED", "small"},
		"too large for tpm": {"tpm: 1", hello, 429, "tokens", "rate_limit_error", "RESOURCE_EXHAUSTED", "small"},
		"a failure":         {"errors: 100%", hello, 500, "server_error", "api_error", "INTERNAL", "^(The server had an|Internal server|Internal) error"},
		"an unknown model":  {"", question{model: "huge", text: "Hello"}, 404, "invalid_request_error", "not_found_error", "NOT_FOUND", "huge"},
		"a bad limit":       {"", question{text: "Hello", maxTokens: -1}, 400, "invalid_request_error", "invalid_request_error", "INVALID_ARGUMENT", "[tT]okens"},
	} {
		test := func(t *testing.T, r *rig) {
			_, _ = r.try(t.Context(), t, hello) // uses up an rpm of 1
			before := r.provider.Bill()
			_, err := r.try(t.Context(), t, c.asked)

			got := rejectionOf(t, err)
			require.Equal(t, c.status, got.status)
			require.Regexp(t, c.says, got.message)
			switch r.name {
			case "messages":
				require.Equal(t, c.anthropic, got.kind)
			case "gemini", "vertex":
				require.Equal(t, c.gemini, got.kind)
			default:
				require.Equal(t, c.openai, got.kind)
			}
			require.Equal(t, before.Cost, r.provider.Bill().Cost)
			require.Equal(t, r.provider.Bill().Refused, r.book.Totals().Refused)
			requireEqualBills(t, r.provider, r.book)
		}
		t.Run("in memory/"+name, func(t *testing.T) { setup{model: c.model, replies: anyReply}.each(t, test) })
		t.Run("on loopback/"+name, func(t *testing.T) { setup{model: c.model, replies: anyReply, socket: true}.each(t, test) })
	}
}

// A retryWatch checks that a client comes back exactly when it was told to. An SDK
// that is told nothing adds jitter that cannot be seeded, and no run would repeat.
// genai reads no such header, and always adds jitter unless its options turn that off.
type retryWatch struct {
	t       *testing.T
	next    http.RoundTripper
	due     time.Time // zero unless the last reply was an error
	retries int
}

func watchRetries(t *testing.T, r *rig) *retryWatch {
	watch := &retryWatch{t: t, next: r.client.Transport}
	r.client.Transport = watch
	r.retries = 20
	return watch
}

func (w *retryWatch) RoundTrip(request *http.Request) (*http.Response, error) {
	if !w.due.IsZero() {
		require.Zero(w.t, time.Since(w.due))
		w.due = time.Time{}
		w.retries++
	}
	response, err := w.next.RoundTrip(request)
	if err == nil && response.StatusCode != http.StatusOK {
		w.due = time.Now().Add(w.told(response.Header))
	}
	return response, err
}

func (w *retryWatch) told(header http.Header) time.Duration {
	text := header.Get("Retry-After") + "s"
	if ms := header.Get("Retry-After-Ms"); ms != "" {
		text = ms + "ms"
	}
	wait, err := time.ParseDuration(text)
	require.NoError(w.t, err, "no time to come back in %v", header)
	require.Positive(w.t, wait)
	return wait
}

func TestARefusedCallComesBackWhenToldAndThenFits(t *testing.T) {
	// The bucket of tokens holds one call, which counts for its input and its output.
	for _, limit := range []string{"rpm: 7, burst: 9s", "tpm: 700, burst: 10s, rate_rules: plain"} {
		t.Run(limit, func(t *testing.T) {
			setup{model: limit, replies: anyReply, only: others}.each(t, func(t *testing.T, r *rig) {
				watch := watchRetries(t, r)
				for range 4 {
					r.answer(t, hello)
				}
				require.Equal(t, 3, watch.retries)
				require.EqualValues(t, 3, r.provider.Bill().Refused)
				requireEqualBills(t, r.provider, r.book)
			})
		})
	}
}

func TestGeminiSaysInItsErrorWhenToComeBack(t *testing.T) {
	setup{model: "rpm: 7, burst: 9s", replies: anyReply, only: googles}.each(t, func(t *testing.T, r *rig) {
		r.answer(t, hello)
		_, err := r.try(t.Context(), t, hello)
		var refusal genai.APIError
		require.ErrorAs(t, err, &refusal)
		require.Contains(t, refusal.Details, map[string]any{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "9s"})
		time.Sleep(9 * time.Second)
		r.answer(t, hello)
		requireEqualBills(t, r.provider, r.book)
	})
}

func TestAFailedCallComesBackWhenTold(t *testing.T) {
	setup{model: "errors: 50%", replies: anyReply, only: others}.each(t, func(t *testing.T, r *rig) {
		watch := watchRetries(t, r)
		for range 10 {
			r.answer(t, hello)
		}
		require.Positive(t, watch.retries)
		require.EqualValues(t, 10+watch.retries, r.provider.Bill().Calls)
		require.Zero(t, r.provider.Bill().Refused)
		requireEqualBills(t, r.provider, r.book)
	})
}

func TestAMalformedCallIsNotSentAgain(t *testing.T) {
	setup{replies: anyReply}.each(t, func(t *testing.T, r *rig) {
		r.retries = 2
		_, err := r.try(t.Context(), t, question{model: "huge", text: "Hello"})
		require.Error(t, err)
		require.EqualValues(t, 1, r.provider.Bill().Calls)
	})
}

// requireBilledUnseen holds for a call whose usage never reached the client.
func requireBilledUnseen(t *testing.T, r *rig) {
	t.Helper()
	bill := r.provider.Bill()
	require.EqualValues(t, 1, bill.Calls)
	input := 2 + r.hidden
	require.Equal(t, input+100, bill.Tokens)
	require.EqualValues(t, math.Round(float64(input)*333.333+100*1777.777), bill.Cost)
	require.EqualValues(t, 1, r.book.Totals().Estimated, "the meter has to say that it guessed")
}

func TestACutStreamIsAnErrorAndIsBilled(t *testing.T) {
	const cut = "[{text: Yes., output_tokens: 100, cut: 100%}]"
	test := func(t *testing.T, r *rig) {
		_, err := r.try(t.Context(), t, hello)
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
		requireBilledUnseen(t, r)
	}
	t.Run("in memory", func(t *testing.T) { setup{model: "per_token: 10ms", replies: cut}.eachAPI(t, true, test) })
	t.Run("on loopback", func(t *testing.T) { setup{replies: cut, socket: true}.eachAPI(t, true, test) })
}

func TestAnErrorInAStreamIsTheSDKsOwnAndIsBilled(t *testing.T) {
	s := setup{model: "per_token: 10ms", replies: "[{text: Yes., output_tokens: 100, stream_error: 100%}]"}
	s.eachAPI(t, true, func(t *testing.T, r *rig) {
		_, err := r.try(t.Context(), t, hello)
		switch r.name {
		case "messages":
			require.Equal(t, rejection{200, "overloaded_error", "Overloaded"}, rejectionOf(t, err))
		case "gemini", "vertex":
			got := rejectionOf(t, err)
			require.Equal(t, 503, got.status)
			require.Equal(t, "UNAVAILABLE", got.kind)
		default:
			var broken *ssestream.StreamError
			require.ErrorAs(t, err, &broken)
			require.Contains(t, broken.Message, "server_is_overloaded")
		}
		requireBilledUnseen(t, r)
	})
}

// giveUpAfter returns a test of a call that outlasts its deadline.
func giveUpAfter(patience time.Duration) func(*testing.T, *rig) {
	return func(t *testing.T, r *rig) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		began := time.Now()
		_, err := r.try(ctx, t, hello)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, patience, time.Since(began))
		synctest.Wait() // the meter and the provider hear of the deadline on their own
		require.Equal(t, patience, r.lastCall().Ended)
		requireBilledUnseen(t, r)
	}
}

func TestAStalledStreamEndsAtTheDeadlineAndIsBilled(t *testing.T) {
	setup{model: "per_token: 10ms", replies: "[{text: Yes., output_tokens: 100, stall: 100%}]"}.eachAPI(t, true, giveUpAfter(time.Hour))
}

func TestAnAbandonedCallIsBilled(t *testing.T) {
	slow := setup{model: "first_token: 1s, per_token: 10ms", replies: anyReply}
	t.Run("before the first token", func(t *testing.T) { slow.each(t, giveUpAfter(500*time.Millisecond)) })
	t.Run("half-way", func(t *testing.T) { slow.each(t, giveUpAfter(1500*time.Millisecond)) })
}
