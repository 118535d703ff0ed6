package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/unicode/norm"

	"github.com/flowbench/flowbench/bench/internal/scoreboard"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/trace"
)

type importFlags struct {
	trace.Options
	output, prices string
	values         []string
}

func (a *app) importTrace() *cobra.Command {
	var f importFlags
	cmd := &cobra.Command{
		Use:   "import TRACE [-o FILE]",
		Short: "Turn an OpenTelemetry trace of agents into a scenario",
		Long: `import reads OTLP/JSON, Tempo JSON or Jaeger JSON, gzipped or not, with GenAI or
OpenInference attributes. "-" reads standard input. No prompt or answer is copied.

The scenario goes to FILE and an account of the import to standard output. Without
-o the scenario goes there, and the account to standard error.`,
		Example: `  flowbench import trace.json -o mine.yaml
  flowbench import trace.json.gz --prices prices.yaml --value writer=50 -o mine.yaml`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			defer debug.SetGCPercent(debug.SetGCPercent(25)) // a big trace is mostly garbage; keep the peak low
			s, account, err := f.read(cmd.Context(), a, args[0])
			if err != nil {
				return err
			}
			imported, err := scoreboard.NewImported(s, account)
			if err != nil {
				return err
			}
			a.warnOf(s.Warnings())
			file := scoreboard.ScenarioFile(s)
			if len(file) > fixtures.MaxFileSize {
				a.warn("the scenario is over the limit of 32 MiB, and will not load until it is cut down; pick one trace with --trace")
			}
			if f.output == "" || f.output == "-" {
				_, err = a.stdout.Write(file)
				a.stdout = a.stderr
			} else {
				err = writeWhole(f.output, file)
			}
			if err != nil {
				return err
			}
			return a.print(imported)
		},
	}
	a.formatFlag(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "write the scenario to `FILE`")
	flags.StringVar(&f.TraceID, "trace", "", "take only the trace whose id starts with `ID`")
	flags.StringArrayVar(&f.values, "value", nil, "`AGENT=N` earns N once in each trace; may be repeated")
	flags.StringVar(&f.ValueAttribute, "value-attr", "", "take values from the span attribute `KEY`")
	flags.Int64Var(&f.ValueScale, "value-scale", 1, "multiply those by `N` to make them whole numbers")
	flags.StringVar(&f.prices, "prices", "", "take the models block from `FILE`")
	return cmd
}

func (f *importFlags) read(ctx context.Context, a *app, path string) (*fixtures.Scenario, *trace.Account, error) {
	var priced fixtures.Scenario
	if err := cmp.Or(f.parseValues(), f.readPrices(&priced), refuseToOverwrite(f.output, path, f.prices)); err != nil {
		return nil, nil, err
	}
	in, name := a.stdin, "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, nil, err
		}
		defer file.Close()
		in, name = file, path
		priced.Name, _, _ = strings.Cut(filepath.Base(path), ".")
	}
	s, account, err := importUntil(ctx, name, in, f.Options)
	if err == nil {
		s.Name, s.Rates, s.Capacity = cmp.Or(priced.Name, "trace"), priced.Rates, priced.Capacity
	}
	return s, account, err
}

// importUntil lets Ctrl-C end an import even while it waits for input.
func importUntil(ctx context.Context, name string, in io.Reader, o trace.Options) (*fixtures.Scenario, *trace.Account, error) {
	var s *fixtures.Scenario
	var account *trace.Account
	done := make(chan error, 1)
	go func() {
		var err error
		s, account, err = trace.Import(name, in, o)
		done <- err
	}()
	select {
	case err := <-done:
		return s, account, err
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
}

func (f *importFlags) parseValues() error {
	if f.ValueScale < 1 {
		return errors.New("--value-scale must be 1 or more")
	}
	f.Values = map[string]int64{}
	for _, pair := range f.values {
		at := strings.LastIndex(pair, "=") // an agent's name may have one too
		n, err := strconv.ParseUint(pair[at+1:], 10, 63)
		if at < 1 || err != nil {
			return fmt.Errorf("--value is %q; write an agent and a whole number, as in writer=50", pair)
		}
		f.Values[norm.NFC.String(pair[:at])] = int64(n)
	}
	return nil
}

func (f *importFlags) readPrices(into *fixtures.Scenario) error {
	if f.prices == "" {
		return nil
	}
	file, err := os.Open(f.prices)
	if err != nil {
		return err
	}
	defer file.Close()
	return into.ParsePrices(f.prices, file)
}
