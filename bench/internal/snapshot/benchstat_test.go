package snapshot

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/logs"
)

const (
	root  = "../../.."
	mixed = "BenchmarkX/runner=poll 1 5 ns/op\nBenchmarkX/runner=sequential 1 9 ns/op\nBenchmarkPlain 1 7 ns/op\n"
)

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, path))
	require.NoError(t, err)
	return data
}

func tabulate(t *testing.T, bench []byte, layout Layout) ([]byte, error) {
	t.Helper()
	set, err := logs.Parse(BenchFile, bench)
	if err != nil {
		return nil, err
	}
	return (&Snapshot{Bench: bench, Samples: set}).tablesIn(t.Context(), layout)
}

func TestSequentialIsTheBaseWhateverComesFirst(t *testing.T) {
	tables, err := tabulate(t, []byte(mixed), columnLayout)
	require.NoError(t, err)
	require.Regexp(t, `│ +sequential +│ +poll +│`, string(tables))
	require.Contains(t, string(tables), "Plain", "pinning the columns must drop no row")
}

func TestRowsStayNarrowWithManyRunners(t *testing.T) {
	for _, name := range []string{"baseline", "peers", "scale"} {
		tables, err := tabulate(t, read(t, "results/"+name+"/bench.txt"), rowLayout)
		require.NoError(t, err)
		require.Regexp(t, `(?m)^\S+/runner=flow-poll\S* +\d`, string(tables))
		for line := range strings.Lines(string(tables)) {
			require.LessOrEqual(t, uniseg.StringWidth(line), 80, line)
		}
	}
}

func TestSilenceAndNaNAreErrors(t *testing.T) {
	_, err := tabulate(t, []byte("BenchmarkX 1 NaN ns/op\n"), rowLayout)
	require.ErrorContains(t, err, "NaN")
	_, err = tabulate(t, []byte("no results, on which benchstat exits 0\n"), rowLayout)
	require.ErrorContains(t, err, "no tables")
}

func TestItNeedsNoNetworkAndIgnoresTheUsersModule(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("go.work", []byte("go 1.26\n"), 0o600))
	work, err := filepath.Abs("go.work")
	require.NoError(t, err)
	t.Setenv("GOWORK", work)
	t.Setenv("GOFLAGS", "-mod=vendor")
	t.Setenv("GOPROXY", "off")
	_, err = tabulate(t, []byte(mixed), rowLayout)
	require.NoError(t, err)

	t.Setenv("GOMODCACHE", t.TempDir())
	_, err = tabulate(t, []byte(mixed), rowLayout)
	require.ErrorIs(t, err, errUnavailable)
	require.ErrorContains(t, err, "GOPROXY=off", "the cause is passed on")
}

// If the two differed, building flowbench would not put the tool in the module cache.
func TestTheVersionIsThatOfGoMod(t *testing.T) {
	requirements := regexp.MustCompile(`\S+ v\S+`).FindAllString(string(toolMod), -1)
	require.NotEmpty(t, requirements)
	for _, requirement := range requirements {
		require.Contains(t, string(read(t, "go.mod")), requirement, "update tool.mod and tool.sum")
	}
}
