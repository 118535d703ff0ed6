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
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/unicode/norm"

	"github.com/flowbench/flowbench/bench/internal/explore"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/fixtures/trace"
	"github.com/flowbench/flowbench/ledger/prices"
)

type importFlags struct {
	trace.Options
	output     string
	prices     string   // the name of the file
	values     []string // as AGENT=N
	attributes []string // as MEANING=KEY
}

func (a *app) importTrace() *cobra.Command {
	var f importFlags
	cmd := &cobra.Command{
		Use:   "import TRACE... [-o FILE]",
		Short: "Turn traces of agents into a scenario",
		Long: `import reads OTLP (JSON or protobuf), Jaeger, Tempo, Zipkin, Python's and Go's console
exporters, Phoenix, Langfuse, LangSmith and MLflow, gzipped or not. A recording in HAR,
go-vcr, vcrpy or httprr is one trace. TRACE is a file or a folder, and "-" is standard
input. No prompt or answer is copied.

With several traces, each becomes a workflow. They all start at once, unless
--keep-starts has them arrive at their recorded times.

--attr names attributes that flowbench does not know. Their meanings are model,
provider, agent, tool, response_id, and the counts input, uncached_input, output,
total, cache_read, cache_write and reasoning.

--prices takes the table of LiteLLM, tokencost, genai-prices, OpenRouter or
models.dev, or a models block as in a scenario.

The scenario goes to FILE and an account of the import to standard output. Without
-o the scenario goes there, and the account to standard error.`,
		Example: `  flowbench import trace.json -o mine.yaml
  flowbench import traces/ --prices model_prices_and_context_window.json -o mine.yaml
  flowbench import traces/ --keep-starts -o monday.yaml
  flowbench import own.json --attr model=model,input=usage.in,output=usage.out -o mine.yaml
  flowbench import trace.json.gz --prices prices.yaml --value writer=50 --explain -o mine.yaml`,
		Args: arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), a, args) },
	}
	a.formatFlag(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "write the scenario to `FILE`")
	flags.StringVar(&f.TraceID, "trace", "", "take only the trace whose id starts with `ID`")
	flags.StringArrayVar(&f.attributes, "attr", nil, "`MEANING=KEY` reads the attribute KEY as the model, the input and so on; may be repeated")
	flags.StringArrayVar(&f.values, "value", nil, "`AGENT=N` earns N once in each trace; may be repeated")
	flags.StringVar(&f.ValueAttribute, "value-attr", "", "take values from the span attribute or evaluation `KEY`")
	flags.Int64Var(&f.ValueScale, "value-scale", 1, "multiply those by `N` to make them whole numbers")
	flags.StringVar(&f.prices, "prices", "", "take the prices from the table in `FILE`")
	flags.StringSliceVar(&f.Providers, "provider", nil, "take the prices of this provider, or of these as in `a,b`, before the trace's own")
	flags.BoolVar(&f.KeepStarts, "keep-starts", false, "have the traces arrive at their recorded times, and not all at once")
	flags.BoolVar(&f.Explain, "explain", false, "list what became of each span")
	return cmd
}

func (f *importFlags) run(ctx context.Context, a *app, paths []string) error {
	// Reading a big trace makes mostly garbage. Collecting it more often keeps the peak low.
	usualGCPercent := debug.SetGCPercent(25)
	defer debug.SetGCPercent(usualGCPercent)

	if err := f.prepare(a, paths); err != nil {
		return err
	}
	s, account, err := f.importUntil(ctx, a.stdin, paths)
	if err != nil {
		return err
	}
	for _, file := range account.Files { // those found in a folder
		if err := refuseToOverwrite(f.output, file.Name); err != nil {
			return err
		}
	}
	s.Name = scenarioName(paths[0])
	f.addFlatRates(s)
	imported, err := explore.Experiment{Scenario: s, File: shellLine(f.scenarioPath())}.Imported(account)
	if err != nil {
		return err
	}
	a.warnOf(s.Warnings())
	if err := f.writeScenario(a, s); err != nil {
		return err
	}
	if f.toStdout() {
		a.stdout = a.stderr // so that the account does not end up in the scenario
	}
	return a.print(imported)
}

// prepare reads and checks the flags before any time is spent on the traces.
func (f *importFlags) prepare(a *app, paths []string) error {
	if err := cmp.Or(f.parseValues(), f.parseAttributes()); err != nil {
		return err
	}
	if err := f.readPrices(); err != nil {
		return err
	}
	if f.toStdout() {
		return nil
	}
	inputs := append([]string{f.prices}, paths...)
	if slices.Contains(paths, "-") {
		inputs = append(inputs, "/dev/stdin")
	}
	if err := refuseToOverwrite(f.output, inputs...); err != nil {
		return err
	}
	return a.checkWritable(f.output)
}

// scenarioPath is what advice calls the scenario's file.
func (f *importFlags) scenarioPath() string {
	if f.toStdout() {
		return "FILE"
	}
	return f.output
}

func (f *importFlags) toStdout() bool { return f.output == "" || f.output == "-" }

func (f *importFlags) writeScenario(a *app, s *fixtures.Scenario) error {
	file := explore.ScenarioFile(s)
	if len(file) > fixtures.MaxFileSize {
		a.warn("the scenario is over the limit of 32 MiB, and will not load until it is cut down; pick one trace with --trace")
	}
	if f.toStdout() {
		_, err := a.stdout.Write(file)
		return err
	}
	return a.writeFile(f.output, file)
}

// scenarioName returns the name of a trace's file up to its first dot.
func scenarioName(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	if name == "" || path == "-" {
		return "trace"
	}
	return strings.ToValidUTF8(name, "?")
}

// importUntil lets Ctrl-C end an import even while it waits for input.
func (f *importFlags) importUntil(ctx context.Context, stdin io.Reader, paths []string) (*fixtures.Scenario, *trace.Account, error) {
	fromStdin := slices.Contains(paths, "-")
	if fromStdin && len(paths) > 1 {
		return nil, nil, errors.New(`"-" cannot be imported together with files; save it as a file too`)
	}
	var s *fixtures.Scenario
	var account *trace.Account
	done := make(chan error, 1)
	go func() {
		var err error
		if fromStdin {
			s, account, err = trace.Import("standard input", stdin, f.Options)
		} else {
			s, account, err = trace.ImportFiles(paths, f.Options)
		}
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

func (f *importFlags) parseAttributes() error {
	pairs, err := nameList("--attr", f.attributes)
	if err != nil {
		return err
	}
	f.Attributes = map[string][]string{}
	for _, pair := range pairs {
		meaning, key, _ := strings.Cut(pair, "=")
		if key == "" {
			return fmt.Errorf("--attr is %q; write a meaning and your attribute's name, as in input=usage.input", pair)
		}
		f.Attributes[meaning] = append(f.Attributes[meaning], key)
	}
	return nil
}

// readPrices reads a public table or flowbench's own file.
func (f *importFlags) readPrices() error {
	if f.prices == "" {
		return nil
	}
	file, err := os.Open(f.prices)
	if err != nil {
		return err
	}
	defer file.Close()
	f.Prices, err = prices.Parse(f.prices, file)
	return err
}

// addFlatRates gives the scenario the price file's rates, which apply whatever the model.
func (f *importFlags) addFlatRates(s *fixtures.Scenario) {
	if f.Prices == nil {
		return
	}
	rates := f.Prices.FlatRates()
	rates.Models = s.Rates.Models
	rates.Tiers = s.Rates.Tiers
	s.Rates = rates
}
