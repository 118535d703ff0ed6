package flowcore_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter"
)

// A service that calls a model for its tenants, within the provider's limits and a cap for each.
func Example_service() {
	provider := newProvider() // it refuses the first call with a 429
	defer provider.Close()

	book := ledger.NewTotalsOnly(ledger.Rates{Models: map[string]ledger.ModelRates{
		"large": {Input: 3 * ledger.Dollar, Output: 15 * ledger.Dollar},
	}})
	err := book.SetCaps(
		ledger.Cap{Limit: 5 * ledger.Dollar},
		ledger.Cap{Key: ledger.Tenant, Limit: 3 * ledger.Cent}, // for each tenant
	)
	if err != nil {
		log.Panic(err)
	}
	client := &http.Client{Transport: meter.Transport(nil, book)} // give this to your SDK

	ask := flowcore.New(flowcore.Stage[string, string]{
		Name:    "ask",
		Limiter: flowcore.NewLimiter(flowcore.Limits{InFlight: 4, RequestsPerMinute: 500, TokensPerMinute: 200_000}),
		Retries: 3, Backoff: 100 * time.Millisecond, MaxBackoff: 8 * time.Second, Jitter: true,
		Timeout: time.Minute,
		Job: func(j flowcore.Job, question string) (string, error) {
			return chat(j.Context(), client, provider.URL, question) // your SDK's call
		},
	})

	for _, tenant := range []string{"acme", "acme", "acme", "zenith"} { // the body of your handler
		ctx := ledger.WithLabel(context.Background(), ledger.Tenant, tenant)
		_, err := ask.Do(ctx, flowcore.Config{Ledger: book}, "Why is the sky blue?")
		fmt.Println(tenant, "answered:", err == nil, "over its cap:", errors.Is(err, ledger.ErrCap))
	}
	totals := book.Totals()
	fmt.Println(totals.Calls, "calls,", totals.Refused, "refused,", totals.Cost)
	// Output:
	// acme answered: true over its cap: false
	// acme answered: true over its cap: false
	// acme answered: false over its cap: true
	// zenith answered: true over its cap: false
	// 4 calls, 1 refused, $0.02718
}

// chat stands for an SDK. It knows nothing of limits or bills.
func chat(ctx context.Context, client *http.Client, url, question string) (string, error) {
	body := fmt.Sprintf(`{"model":"large","max_tokens":1000,"messages":[{"role":"user","content":%q}]}`, question)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/v1/chat/completions", strings.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the provider said %s", response.Status)
	}
	reply, err := io.ReadAll(response.Body)
	return string(reply), err
}

func newProvider() *httptest.Server {
	var calls atomic.Int64
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			w.Header().Set("Retry-After-Ms", "10")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		fmt.Fprint(w, `{"model":"large","usage":{"prompt_tokens":20,"completion_tokens":600}}`)
	}))
}
