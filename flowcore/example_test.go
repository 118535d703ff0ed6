package flowcore_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

func Example() {
	ask := flowcore.New(flowcore.Stage[string, string]{
		Strategy: flowcore.MaxInFlight(2, flowcore.FIFO()),
		Retries:  2,
		Job: func(j flowcore.Job, agent string) (string, error) {
			j.Charge(ledger.Usage{Tokens: 500}) // billed however the attempt ends
			if agent != "thanks" {
				j.Earn("answer", 10) // counts only if it completes
			}
			return agent + " is done", j.Delay(time.Millisecond)
		},
	})
	book := ledger.New(ledger.Rates{Per1KTokens: 2 * ledger.Cent})
	results, err := ask.Map(context.Background(), flowcore.Config{Ledger: book}, []string{"docs", "code", "thanks"})
	if err != nil {
		log.Fatal(err)
	}
	perUseful, _ := book.Totals().CostPerUseful()
	fmt.Println(results[0].Value, book.Spent(), perUseful)
	// Output: docs is done $0.03 $0.015
}

// A bounded fan-out of HTTP calls with retries, a bill and the value earned.
// Blocking lets the same job run on a PollDriver too.
func Example_fanOut() {
	var seen sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, again := seen.LoadOrStore(r.URL.Path, true); {
		case r.URL.Path == "/missing":
			http.NotFound(w, r)
		case r.URL.Path == "/flaky" && !again:
			http.Error(w, "try again", http.StatusServiceUnavailable)
		default:
			fmt.Fprint(w, "a three-word answer")
		}
	}))
	defer server.Close()

	get := func(ctx context.Context, path string) (string, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL+"/"+path, nil)
		if err != nil {
			return "", flowcore.Permanent(err)
		}
		response, err := server.Client().Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		switch {
		case response.StatusCode >= 500:
			return "", errors.New(response.Status)
		case response.StatusCode >= 400:
			return "", flowcore.Permanent(errors.New(response.Status))
		}
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}

	fetch := flowcore.New(flowcore.Stage[string, string]{
		Name:     "fetch",
		Strategy: flowcore.MaxInFlight(2, flowcore.FIFO()),
		Retries:  3,
		Timeout:  time.Minute,
		Describe: func(path string, attempt int, spec *flowcore.Spec) {
			spec.Agent = path
			spec.Backoff = time.Millisecond << attempt
		},
		Job: func(j flowcore.Job, path string) (body string, err error) {
			err = j.Blocking(func(ctx context.Context) error {
				body, err = get(ctx, path)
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

func ExampleJoin() {
	words := flowcore.New(flowcore.Stage[string, []string]{
		Job: func(_ flowcore.Job, text string) ([]string, error) { return strings.Fields(text), nil },
	})
	number := flowcore.New(flowcore.Stage[string, int]{
		Name: "number",
		Job:  func(_ flowcore.Job, text string) (int, error) { return strconv.Atoi(text) },
	})
	both := flowcore.Join(flowcore.WaitAll, words, number) // built once

	for _, text := range []string{"42", "forty two"} {
		pair, err := both.Do(context.Background(), flowcore.Config{}, text)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(len(pair.A.Value), pair.B.Value, errors.Is(pair.B.Err, strconv.ErrSyntax))
	}
	// Output:
	// 1 42 false
	// 2 0 true
}

func ExampleDecisions() {
	decisions := flowcore.NewDecisions(flowcore.NewSupervision(3), func(patch string) flowcore.Verdict {
		if patch == "" {
			return flowcore.Rejected // nobody need look
		}
		return flowcore.Undecided
	})
	ctx, dismiss := context.WithCancel(context.Background())
	defer dismiss()
	go func() { // the person
		for d, err := decisions.Next(ctx); err == nil; d, err = decisions.Next(ctx) {
			d.Accept()
		}
	}()

	results, _ := flowcore.New(flowcore.Stage[string, string]{
		Job:    func(_ flowcore.Job, patch string) (string, error) { return patch, nil },
		Review: decisions,
	}).Map(ctx, flowcore.Config{}, []string{"fix the test", ""})
	fmt.Println(results[0].Err, "/", results[1].Err)
	// Output: <nil> / rejected in review
}
