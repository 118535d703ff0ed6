package flowcore_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// A bounded fan-out of HTTP calls with retries, a bill and the value earned.
// Blocking lets the same job run on a PollDriver too.
func Example_fanOut() {
	server := newUnreliableServer()
	defer server.Close()

	fetch := flowcore.New(flowcore.Stage[string, string]{
		Name:       "fetch",
		Strategy:   flowcore.MaxInFlight(2, flowcore.FIFO()),
		Retries:    3,
		Backoff:    time.Millisecond,
		MaxBackoff: time.Second,
		Jitter:     true,
		Timeout:    time.Minute,
		Describe:   func(path string, _ int, spec *flowcore.Spec) { spec.Agent = path },
		Job: func(j flowcore.Job, path string) (body string, err error) {
			err = j.Blocking(func(ctx context.Context) error {
				body, err = get(ctx, server.Client(), server.URL+"/"+path)
				return err
			})
			j.Charge(ledger.Usage{Tokens: int64(len(strings.Fields(body)))})
			j.Earn("page", 10)
			return body, err
		},
	})

	book := ledger.New(ledger.Rates{PerAttempt: ledger.Cent, Per1KTokens: ledger.Dollar})
	paths := []string{"steady", "flaky", "missing"}
	results, _ := fetch.Map(context.Background(), flowcore.Config{Ledger: book, Budget: ledger.Dollar}, paths)
	byAgent := book.By(ledger.Agent)
	for i, path := range paths {
		t := byAgent[path]
		fmt.Printf("%s: %d attempts, %v, value %d, error %v\n", path, t.Attempts, t.Cost, t.Value, results[i].Err)
	}
	// Output:
	// steady: 1 attempts, $0.013, value 10, error <nil>
	// flaky: 2 attempts, $0.023, value 10, error <nil>
	// missing: 1 attempts, $0.01, value 0, error stage "fetch", attempt 1: 404 Not Found
}

// get marks the server's refusals, and the errors that another attempt cannot mend.
func get(ctx context.Context, client *http.Client, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", flowcore.Permanent(err)
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // 0 leaves it to the back-off
		return "", flowcore.RetryAfter(errors.New(response.Status), time.Duration(seconds)*time.Second)
	case status >= 500:
		return "", errors.New(response.Status)
	case status >= 400:
		return "", flowcore.Permanent(errors.New(response.Status))
	}
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// newUnreliableServer has no /missing, and refuses the first request for /flaky.
func newUnreliableServer() *httptest.Server {
	var seen sync.Map
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, again := seen.LoadOrStore(r.URL.Path, true)
		switch {
		case r.URL.Path == "/missing":
			http.NotFound(w, r)
		case r.URL.Path == "/flaky" && !again:
			http.Error(w, "try again", http.StatusTooManyRequests)
		default:
			fmt.Fprint(w, "a three-word answer")
		}
	}))
}
