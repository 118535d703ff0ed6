package bench_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench"
	"github.com/flowbench/flowbench/fixtures"
	"github.com/flowbench/flowbench/runners"
)

var scenarioFlag = flag.String("scenario", "", "scenario `file` or built-in name for BenchmarkScenario; a relative path starts at the module root")

func load(tb testing.TB, nameOrPath string) *fixtures.Scenario {
	tb.Helper()
	s, err := fixtures.Load(nameOrPath)
	require.NoError(tb, err)
	return s
}

func BenchmarkSix(b *testing.B) {
	bench.Run(b, bench.Scenario(load(b, "six")), runners.All()...)
}

func BenchmarkThanks(b *testing.B) {
	flows := slices.DeleteFunc(runners.All(), func(r runners.Runner) bool { return !strings.HasPrefix(r.Name(), "flow-") })
	with := load(b, "thanks")
	without, err := with.Without("thanks")
	require.NoError(b, err)
	b.Run("thanks=without", func(b *testing.B) { bench.Run(b, bench.Scenario(without), flows...) })
	b.Run("thanks=with", func(b *testing.B) { bench.Run(b, bench.Scenario(with), flows...) })
}

func BenchmarkExchange(b *testing.B) {
	bench.Run(b, bench.Exchange(1000), runners.All()...)
}

func BenchmarkScale(b *testing.B) {
	for _, tasks := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint("tasks=", tasks), func(b *testing.B) { bench.Run(b, bench.Scale(tasks), runners.All()...) })
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, name := range loadScenarios {
		b.Run("scenario="+name, func(b *testing.B) { bench.Run(b, bench.Scenario(load(b, name)), runners.All()...) })
	}
}

func BenchmarkDispatch(b *testing.B) {
	bench.Run(b, bench.Dispatch(10_000, 64), runners.All()...)
}

func BenchmarkScenario(b *testing.B) {
	path := *scenarioFlag
	if path == "" {
		b.Skip("give it a file with -scenario FILE")
	}
	if !filepath.IsAbs(path) && !slices.Contains(fixtures.Builtins(), path) {
		path = filepath.Join("..", path) // go test runs in the package's folder
	}
	s, err := fixtures.Load(path)
	if err != nil {
		b.Fatal(err)
	}
	bench.Run(b, bench.Scenario(s), runners.All()...)
}
