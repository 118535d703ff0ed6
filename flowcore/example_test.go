package flowcore_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strconv"
	"strings"
	"time"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// README.md and docs/flowcore.md quote some of these examples, and tests hold them to it.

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

func ExampleFlow_Map() {
	parse := flowcore.New(flowcore.Stage[string, int]{
		Name:     "parse",
		Strategy: flowcore.MaxInFlight(2, flowcore.FIFO()),
		Retries:  3,
		Backoff:  time.Millisecond,
		Timeout:  time.Minute,
		Job: func(j flowcore.Job, text string) (int, error) {
			if j.Attempt() == 1 {
				return 0, errors.New("busy") // retried
			}
			n, err := strconv.Atoi(text)
			return n, flowcore.Permanent(err) // not retried
		},
	})
	results, _ := parse.Map(context.Background(), flowcore.Config{}, []string{"7", "x"})
	fmt.Println(results[0].Value)
	fmt.Println(results[1].Err)
	// Output:
	// 7
	// stage "parse", attempt 2: strconv.Atoi: parsing "x": invalid syntax
}

func ExampleScatter() {
	split := flowcore.New(flowcore.Stage[string, []string]{
		Job: func(_ flowcore.Job, text string) ([]string, error) { return strings.Fields(text), nil },
	})
	measure := flowcore.New(flowcore.Stage[string, int]{
		Job: func(_ flowcore.Job, word string) (int, error) { return len(word), nil },
	})
	flow := flowcore.Then(split, flowcore.Scatter(flowcore.FailFast, measure))
	fmt.Println(flow.Do(context.Background(), flowcore.Config{}, "to the point"))
	// Output: [{2 <nil>} {3 <nil>} {5 <nil>}] <nil>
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

func ExampleFlow_Start() {
	wait := flowcore.New(flowcore.Stage[time.Duration, string]{
		Strategy: flowcore.MaxInFlight(1, flowcore.FIFO()),
		Queue:    8, // Push waits while this many are queued
		Job:      func(j flowcore.Job, d time.Duration) (string, error) { return "done", j.Delay(d) },
	})
	ctx := context.Background()
	run := wait.Start(ctx, flowcore.Config{}, func(packet int64, r flowcore.Result[string]) {
		fmt.Println("packet", packet, "error:", r.Err)
	})
	slow, _ := run.Push(ctx, time.Hour)
	_, _ = run.Push(ctx, time.Millisecond)
	slow.Cancel()
	fmt.Println("run error:", run.Await())
	// Output:
	// packet 0 error: cancelled: by its ticket
	// packet 1 error: <nil>
	// run error: <nil>
}

func ExampleSpec() {
	ask := flowcore.New(flowcore.Stage[string, string]{
		Strategy: flowcore.MaxInFlight(1, flowcore.FIFO()),
		Describe: func(agent string, _ int, spec *flowcore.Spec) {
			spec.Agent = agent
			spec.Estimate = ledger.Usage{Tokens: 1000}
		},
		Job: func(j flowcore.Job, agent string) (string, error) {
			if agent == "search" {
				return "", errors.New("no reply") // the estimate stands
			}
			j.Charge(ledger.Usage{Tokens: 400}) // replaces the estimate
			return "a draft", nil
		},
	})
	book := ledger.New(ledger.Rates{Per1KTokens: 10 * ledger.Cent})
	config := flowcore.Config{Ledger: book, Budget: 12 * ledger.Cent}
	agents := []string{"write", "search", "polish"}
	results, _ := ask.Map(context.Background(), config, agents)
	byAgent := book.By(ledger.Agent)
	for i, agent := range agents {
		fmt.Println(agent, byAgent[agent].Cost, "stopped:", errors.Is(results[i].Err, flowcore.ErrBudget))
	}
	// Output:
	// write $0.04 stopped: false
	// search $0.10 stopped: false
	// polish $0.00 stopped: true
}

func ExampleEvent() {
	echo := flowcore.New(flowcore.Stage[int, int]{
		Job: func(_ flowcore.Job, n int) (int, error) { return n, nil },
	})
	show := func(e flowcore.Event) { fmt.Println(e.Kind, e.Queued, e.InFlight) }
	_, _ = echo.Do(context.Background(), flowcore.Config{Observers: []func(flowcore.Event){show}}, 1)
	// Output:
	// push 1 0
	// pull 0 1
	// async 0 1
	// pop 0 0
	// complete 0 0
}

func ExampleDecisions() {
	decisions := flowcore.NewDecisions(flowcore.NewSupervision(3), func(patch string) flowcore.Verdict {
		if patch == "" {
			return flowcore.Rejected // nobody need look
		}
		return flowcore.Undecided
	})
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() { // the reviewer
		for {
			decision, err := decisions.Next(ctx)
			if err != nil {
				return
			}
			decision.Accept()
		}
	}()

	propose := flowcore.New(flowcore.Stage[string, string]{
		Job:    func(_ flowcore.Job, patch string) (string, error) { return patch, nil },
		Review: decisions,
	})
	results, _ := propose.Map(ctx, flowcore.Config{}, []string{"fix the test", ""})
	fmt.Println(results[0].Err, "/", results[1].Err)
	// Output: <nil> / rejected in review
}

func ExampleFirst() {
	model := func(name string, takes time.Duration) flowcore.Flow[string, string] {
		return flowcore.New(flowcore.Stage[string, string]{
			Job: func(j flowcore.Job, _ string) (string, error) { return name, j.Delay(takes) },
		})
	}
	either := flowcore.First(model("slow", time.Hour), model("quick", time.Millisecond))
	fmt.Println(either.Do(context.Background(), flowcore.Config{}, "a question"))
	// Output: quick <nil>
}
