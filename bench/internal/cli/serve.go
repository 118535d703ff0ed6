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
)

func (a *app) serve() *cobra.Command {
	var address string
	var speed float64
	cmd := &cobra.Command{
		Use:   "serve [FILE]",
		Short: "Stand in for OpenAI, Anthropic and Gemini, for a program in any language",
		Long: `serve answers the APIs of OpenAI, Anthropic and Gemini in real time. FILE is a scenario
with models, and perhaps replies. Without one, the well-known models answer at once.

The first line of the output is the server's URL. Give it to the SDKs of Anthropic and
Gemini as it is, and to OpenAI's with /v1 added. Any key will do. GET /bill gives the
bill so far. Each request that gets an error is logged, with the reason.

Ctrl-C or SIGTERM prints the bill, and exits with 0.`,
		Example: `  flowbench serve provider.yaml
  flowbench serve provider.yaml --listen 8080 --speed 10 --format json`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.serveFile(cmd.Context(), strings.Join(args, ""), address, speed)
		},
	}
	cmd.Flags().StringVar(&address, "listen", defaultAddress, "listen on `ADDR`: HOST:PORT, or only a port, which stays on 127.0.0.1")
	cmd.Flags().Float64Var(&speed, "speed", 1, "divide every delay by `N`; rate limits refill N times as fast")
	a.formatFlag(cmd)
	return cmd
}

// Within these speeds, the scenario's clock runs for over two days before it would overflow.
const slowestServe, fastestServe = 0.001, 10_000

func (a *app) serveFile(ctx context.Context, file, address string, speed float64) error {
	if inRange := slowestServe <= speed && speed <= fastestServe; !inRange {
		return fmt.Errorf("--speed is %v; give a number from %v to %v", speed, slowestServe, fastestServe)
	}
	scenario := &fixtures.Scenario{}
	if file != "" {
		var err error
		if scenario, err = fixtures.LoadProgram(file); err != nil {
			return err
		}
	}
	log := newRequestLog(a.stderr)
	simulated, err := provider.New(scenario, provider.Options{Speed: speed, TurnedDown: log.add})
	if err != nil {
		return err
	}
	listener, err := listen(address)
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
	if b.MadeUp > 0 {
		notes = append(notes, doc.Count(b.MadeUp, "answer")+" came from no rule, and had a few words: set real lengths with output_tokens and reasoning_tokens.")
	}
	for _, mark := range b.Marks.List() {
		notes = append(notes, "The bill has "+mark.What+": "+mark.Fix+".")
	}
	d.Say(notes...)
}
