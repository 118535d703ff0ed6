package example_test

import (
	"context"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

const anyReply = "[{text: Yes., output_tokens: 100}]"

var hello = question{text: "Hello"}

func TestErrorsAreTheSDKsOwn(t *testing.T) {
	for name, c := range map[string]struct {
		model             string
		asked             question
		status            int
		openai, anthropic string // the error's type
		says              string
	}{
		"over rpm":         {"rpm: 1", hello, 429, "requests", "rate_limit_error", "small"},
		"a failure":        {"errors: 100%", hello, 500, "server_error", "api_error", "small"},
		"an unknown model": {"", question{model: "huge", text: "Hello"}, 404, "invalid_request_error", "not_found_error", "huge"},
		"a bad limit":      {"", question{text: "Hello", maxTokens: -1}, 400, "invalid_request_error", "invalid_request_error", "tokens"},
	} {
		test := func(t *testing.T, r *rig) {
			_, _ = r.try(t.Context(), t, hello) // uses up an rpm of 1
			before := r.provider.Bill()
			_, err := r.try(t.Context(), t, c.asked)

			got := rejectionOf(t, err)
			require.Equal(t, c.status, got.status)
			require.Contains(t, got.message, c.says)
			if r.name == "messages" {
				require.Equal(t, c.anthropic, got.kind)
			} else {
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
	for _, limit := range []string{"rpm: 7, burst: 9s", "tpm: 700, burst: 10s"} {
		t.Run(limit, func(t *testing.T) {
			setup{model: limit, replies: anyReply}.each(t, func(t *testing.T, r *rig) {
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

func TestAFailedCallComesBackWhenTold(t *testing.T) {
	setup{model: "errors: 50%", replies: anyReply}.each(t, func(t *testing.T, r *rig) {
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
	require.EqualValues(t, 102, bill.Tokens)
	require.EqualValues(t, 178_444, bill.Cost)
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
