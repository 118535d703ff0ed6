// Package program benchmarks your own agent program, with its real SDK, against a simulated
// provider. It needs no key, and runs in virtual time, so that minutes of traffic take a second.
//
// Most programs need no change: during a run, [http.DefaultTransport] is the provider, the keys in
// the environment are dummies, and other ways to the network are stopped. Replies are recorded or
// scripted, so the figures describe how a program orchestrates its calls, and not
// how good its answers are. "flowbench gate" judges these benchmarks with no set-up.
//
// Three environment variables change a run. FLOWBENCH_SEED replaces the file's seed.
// FLOWBENCH_TRANSCRIPT is the number of a workflow whose calls are printed. FLOWBENCH_SAVE names
// a folder in which the run is saved as a scenario. A relative one is in the package's folder.
//
// OPENAI_API_KEY, ANTHROPIC_API_KEY and GEMINI_API_KEY are always set to the dummy. Another variable counts as a key
// if its value has 8 characters or more, and either starts with "sk-" or its name has the word KEY,
// APIKEY, TOKEN or SECRET and does not end in _FILE, _PATH, _DIR or _URL. Under the gate, the keys
// are dummies from the start of the process.
package program

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/ledger"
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
// Calls in the background are billed too. A run ends once there has been none for 25 virtual hours,
// or with a warning if they keep coming for an hour. A program with no goroutine left gets a year
// for its timers, and one with a fast ticker may get only 5 minutes.
//
// The benchmark fails if every workflow does, if none calls the provider, or if the program
//   - waits for a lock or for something outside the run, for 2 to 3 s;
//   - spins with no call for 10 s, or for 2 minutes in start;
//   - waits with no call for 24 virtual hours;
//   - leaves a goroutine waiting for 15 virtual minutes after the context of start has ended;
//   - goes on calling while no workflow arrives or ends, for 7 virtual days or 50,000 calls (2,000 for
//     each workflow under way, if that is more). Each 100 kB of requests counts as a call too.
func Benchmark(b *testing.B, file string, start func(ctx context.Context, client *http.Client) Workflow, options ...Option) {
	b.Helper()
	s, err := newSetup(file, start, options)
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
	agents   []string // to turn off, one at a time
}

// RealTime runs the program on the real clock, for one that cannot run in virtual time.
// A run then takes as long as its traffic does, and its figures vary. It may use services on this machine.
// For one on another host, connect before calling [Benchmark], or forward a local port.
// A run fails after 5 minutes with no call, or 10 in which no workflow arrives or ends.
func RealTime() Option {
	return func(s *settings) { s.realTime = true }
}

// Replies has a function answer the calls. Where it returns false, the file's rules do.
// It is called for one request at a time, and must not wait.
func Replies(reply func(Request) (Reply, bool)) Option {
	return func(s *settings) { s.reply = reply }
}

// Ablate runs the program whole, and then with each of the agents turned [Off], as the
// sub-benchmarks without=none and without=AGENT. With no agents, it takes all that the program asks about, if any.
//
// It then splits the bill by part, and runs the program with changed replies to find waste. That needs no call to Off.
// A workflow must answer a reply that it cannot use with an error, and not by failing the benchmark.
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

// runKey is the key under which a context holds its run.
type runKey struct{}

// firstOutputKey is the key under which it holds the time of its workflow's first output.
type firstOutputKey struct{}

// FirstOutput marks the moment at which the workflow first shows its user something, such as the
// first word of a stream. Only the first call counts. Outside a workflow it does nothing.
// A workflow that marks nothing, where others do, counts as showing its output when it returns.
func FirstOutput(ctx context.Context) {
	r, inRun := ctx.Value(runKey{}).(*run)
	first, inWorkflow := ctx.Value(firstOutputKey{}).(*atomic.Pointer[time.Duration])
	if inRun && inWorkflow && first.Load() == nil {
		first.CompareAndSwap(nil, new(time.Since(r.began)))
	}
}

// WithAgent returns a context whose calls are attributed to the agent. It is short for
// [ledger.WithLabel] with [ledger.Agent], which production code can call instead.
func WithAgent(ctx context.Context, agent string) context.Context {
	return ledger.WithLabel(ctx, ledger.Agent, agent)
}

// Off reports whether [Ablate] has turned the agent off for this run. The workflow should then
// do without it. Outside a benchmark no agent is off.
func Off(ctx context.Context, agent string) bool {
	r, inRun := ctx.Value(runKey{}).(*run)
	return inRun && r.isOff(agent)
}

// Tool waits as long as the file's "tools" say that the named one takes. Call it from what
// stands in for a tool or a database.
//
// The input, such as a query, only tells apart the uses that one workflow makes in the same
// instant, so that each gets the same delay in every run. It may be empty.
func Tool(ctx context.Context, name, input string) error {
	r, inRun := ctx.Value(runKey{}).(*run)
	if !inRun {
		return fmt.Errorf("the tool %q is used outside a benchmark's run; pass on the context that the workflow was given", name)
	}
	return r.useTool(ctx, name, input)
}
