package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/provider"
	"github.com/flowbench/flowbench/fixtures/recording"
)

type serveFlags struct {
	address    string
	speed      float64
	transcript bool
}

func (a *app) serve() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve [FILE]",
		Short: "Stand in for OpenAI, Anthropic and Gemini, for a program in any language",
		Long: `serve answers the APIs of OpenAI, Anthropic and Gemini in real time. FILE is a scenario
with models, replies or recordings. Without one, the well-known models answer at once.

The first line of the output is the server's URL. Give it to the SDKs of Anthropic and
Gemini as it is, and to OpenAI's with /v1 added. Any key will do. GET /bill gives the
bill so far. Each request that gets an error is logged, with the reason, and so is each
call that no recording fits.

Ctrl-C or SIGTERM prints the bill, and exits with 0.`,
		Example: `  flowbench serve provider.yaml
  flowbench serve provider.yaml --listen 8080 --speed 10 --format json`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.serveFile(cmd.Context(), strings.Join(args, ""), f)
		},
	}
	cmd.Flags().StringVar(&f.address, "listen", defaultAddress, "listen on `ADDR`: HOST:PORT, or only a port, which stays on 127.0.0.1")
	cmd.Flags().Float64Var(&f.speed, "speed", 1, "divide every delay by `N`; rate limits refill N times as fast")
	cmd.Flags().BoolVar(&f.transcript, "transcript", false, "log every call: what it asked, what answered it, its tokens and its time")
	a.formatFlag(cmd)
	return cmd
}

// Within these speeds, the scenario's clock runs for over two days before it would overflow.
const slowestServe, fastestServe = 0.001, 10_000

func (a *app) serveFile(ctx context.Context, file string, f serveFlags) error {
	if inRange := slowestServe <= f.speed && f.speed <= fastestServe; !inRange {
		return fmt.Errorf("--speed is %v; give a number from %v to %v", f.speed, slowestServe, fastestServe)
	}
	scenario := &fixtures.Scenario{}
	if file != "" {
		var err error
		if scenario, err = fixtures.LoadProgram(file); err != nil {
			return err
		}
	}
	recordings, err := recording.Load(scenario)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	log := newRequestLog(a.stderr)
	options := provider.Options{Recordings: recordings, Speed: f.speed, TurnedDown: log.add}
	if f.transcript || recordings != nil {
		options.Answered = func(c provider.Call) {
			if f.transcript || c.Marks&provider.Unmatched != 0 {
				log.addLines(outcome.Transcribe(c, 0)...)
			}
		}
	}
	simulated, err := provider.New(scenario, options)
	if err != nil {
		return err
	}
	listener, err := listen(f.address)
	if err != nil {
		return err
	}
	defer listener.Close()

	if isExposed(listener.Addr()) {
		a.warn(fmt.Sprintf("%s is open to the network, with no key and no TLS; give only a port to keep it to this machine", listener.Addr()))
	}
	if _, err := fmt.Fprintln(a.stdout, urlOf(listener.Addr())); err != nil {
		return err
	}
	if recordings != nil {
		a.tell(outcome.DescribeRecordings(recordings))
	}
	a.tell("serving " + cmp.Or(file, "the well-known models") + "; Ctrl-C stops it and prints the bill")

	// The bill is printed even if the listener fails: those calls were still made.
	// The collector runs each time that the heap has doubled, which for a small one is every few dozen
	// calls. Memory that is never touched makes that rarer, and unlike GOGC it does not grow with the load.
	ballast := make([]byte, 32<<20)
	defer runtime.KeepAlive(ballast)
	go log.write()
	serveErr := serveHTTP(ctx, listener, simulated)
	log.close()
	return errors.Join(serveErr, a.print(servedBill{Bill: simulated.Bill()}))
}

// A servedBill is the provider's. Its JSON is that of GET /bill.
type servedBill struct{ provider.Bill }

// Write writes the bill for people.
func (b servedBill) Write(d *doc.Doc) {
	table := doc.NewTable(doc.Figure.Columns("calls", "refused", "tokens", "cost"))
	table.Add(fmt.Sprint(b.Calls), fmt.Sprint(b.Refused), fmt.Sprint(b.Tokens), outcome.FormatCost(b.Cost, b.Certainty()))
	d.Table(table)

	notes := []string{outcome.Simulated}
	if b.Unpriced > 0 {
		notes = append(notes, doc.Count(b.Unpriced, "call")+" had no price: give each model input and output in the scenario.")
	}
	if b.Unsupported > 0 {
		notes = append(notes, doc.Count(b.Unsupported, "request")+" got a 4xx for being unsupported or malformed; the reply says why.")
	}
	if b.Replayed+b.Unmatched > 0 {
		notes = append(notes, fmt.Sprintf("The recordings answered %s, and had nothing for %d.", doc.Count(b.Replayed, "call"), b.Unmatched))
	}
	if b.Stale > 0 {
		notes = append(notes, "The instructions of "+doc.Count(b.Stale, "call")+" have changed much since they were recorded: it is time to record again.")
	}
	if b.Untimed > 0 {
		notes = append(notes, "They lack some or all of the time of "+doc.Count(b.Untimed, "call")+": give each model first_token and per_token.")
	}
	if b.MadeUp > 0 && b.Unmatched == 0 {
		notes = append(notes, doc.Count(b.MadeUp, "answer")+" came from no rule, and had a few words: set real lengths with output_tokens and reasoning_tokens.")
	}
	for _, mark := range b.Marks.List() {
		notes = append(notes, "The bill has "+mark.What+": "+mark.Fix+".")
	}
	d.Say(notes...)
}
