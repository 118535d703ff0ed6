package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/flowbench/flowbench/bench/internal/doc"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/provider"
)

func (a *app) serve() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "serve FILE",
		Short: "Stand in for OpenAI and Anthropic, for a program in any language",
		Long: `serve answers OpenAI's chat completions and responses, and Anthropic's messages,
in real time. FILE is a scenario with models, and perhaps replies.

The first line of the output is the server's URL. Give it to Anthropic's SDK as it
is, and to OpenAI's with /v1 added. Any key will do. GET /bill gives the bill so far.

Ctrl-C or SIGTERM prints the bill, and exits with 0.`,
		Example: `  flowbench serve provider.yaml
  flowbench serve provider.yaml --listen 8080 --format json`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.serveFile(cmd.Context(), args[0], address) },
	}
	cmd.Flags().StringVar(&address, "listen", defaultAddress, "listen on `ADDR`: HOST:PORT, or only a port, which stays on 127.0.0.1")
	a.formatFlag(cmd)
	return cmd
}

func (a *app) serveFile(ctx context.Context, file, address string) error {
	scenario, err := fixtures.LoadProgram(file)
	if err != nil {
		return err
	}
	simulated, err := provider.New(scenario, provider.Options{})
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
	a.tell("serving " + file + "; Ctrl-C stops it and prints the bill")

	// The bill is printed even if the listener fails: those calls were still made.
	serveErr := serveHTTP(ctx, listener, simulated)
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
	d.Say(notes...)
}
