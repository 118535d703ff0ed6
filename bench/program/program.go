// Package program benchmarks your own agent program, with its real SDK, against a simulated
// provider. It needs no key, and runs in virtual time, so that minutes of traffic take a second.
//
// Most programs need no change: during a run, [http.DefaultTransport] is the provider, the keys in
// the environment are dummies, and other ways to the network are stopped. Replies are scripted and
// tokens are approximate, so the figures describe how a program orchestrates its calls, and not
// how good its answers are. "flowbench gate" judges these benchmarks with no set-up.
//
// Two environment variables change a run. FLOWBENCH_SEED replaces the file's seed, and
// FLOWBENCH_SAVE names a folder in which the run is saved as a scenario.
package program

import (
	"context"
	"net/http"
	"testing"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// A Workflow serves arrival n, counted from 0, and returns what its result is worth. Each is
// called on a goroutine of its own. One that returns an error has failed, and earns nothing.
//
// Pass ctx on to the model calls. It ties them to the arrival, so that they keep their random
// latencies when the program changes.
type Workflow func(ctx context.Context, n int) (value int64, err error)

// Benchmark runs the arrivals of a scenario file through a workflow, and reports the latency,
// calls, value and cost. One operation is one run of all the arrivals.
//
// start builds the program, once for each run. Its context ends when the run does, and so must
// every goroutine that it starts. Whatever host the client is pointed at, it reaches only the
// simulated provider. So does the default client.
//
// The benchmark fails if every workflow does, if none calls the provider, or if the program
// keeps virtual time from moving on.
func Benchmark(b *testing.B, file string, start func(ctx context.Context, client *http.Client) Workflow, options ...Option) {
	b.Helper()
	s, err := newSubject(file, start, options)
	if err != nil {
		b.Fatal(err)
	}
	// Its channel is made on first use. If that were inside a run, ending the benchmark would crash.
	b.Context().Done()
	if s.ablates {
		s.ablate(b)
	} else {
		s.measure(b)
	}
}

// An Option changes how a benchmark is run.
type Option func(*settings)

type settings struct {
	realTime bool
	reply    func(Request) (Reply, bool)
	ablates  bool
	agents   []string // to turn off in turn
}

// RealTime runs the program on the real clock, for one that cannot run in virtual time.
// A run then takes as long as its traffic does, and its figures vary. It may use services on this machine.
func RealTime() Option {
	return func(s *settings) { s.realTime = true }
}

// Replies has a function answer the calls. Where it returns false, the file's rules do.
// It is called for one request at a time, and must not wait.
func Replies(reply func(Request) (Reply, bool)) Option {
	return func(s *settings) { s.reply = reply }
}

// Ablate runs the program whole, and then with each of the agents turned [Off], as the
// sub-benchmarks without=none and without=AGENT. With no agents, it takes all that the program asks about.
func Ablate(agents ...string) Option {
	return func(s *settings) {
		s.ablates = true
		s.agents = append(s.agents, agents...)
	}
}

type (
	// A Request is what a call asks of a model.
	Request = provider.Request
	// A Reply is what the model is to answer.
	Reply = fixtures.Reply
	// A ToolCall is a reply that asks for a tool.
	ToolCall = fixtures.ToolCall
)
