package cli_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/rivo/uniseg"
	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/cli"
)

const (
	chatScenario    = root + "/docs/examples/chat.yaml"
	supportScenario = root + "/docs/examples/support.yaml"
)

func simulate(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	require.Zero(t, cli.Main(append([]string{"simulate"}, args...), nil, &stdout, &stderr), "%s", &stderr)
	return stdout.String()
}

type forecastJSON struct {
	Rows        []map[string]any
	Recommended *int
}

func simulateJSON(t *testing.T, args ...string) (f forecastJSON) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(simulate(t, append(args, "--format", "json")...)), &f))
	return f
}

func TestSimulateMakesEveryCombination(t *testing.T) {
	f := simulateJSON(t, chatScenario, "--seeds", "1", "--set", "arrivals.count=50",
		"--vary", "limit=none,40", "--vary", "tasks.*.delay={p50: 1s, p95: 2s},3 s")
	var sets []string
	for _, row := range f.Rows {
		sets = append(sets, fmt.Sprint(row["set"]))
		require.NotContains(t, row, "intervals")
	}
	require.Equal(t, []string{
		"map[arrivals.count:50 limit:none tasks.*.delay:{p50: 1s, p95: 2s}]",
		"map[arrivals.count:50 limit:none tasks.*.delay:3 s]",
		"map[arrivals.count:50 limit:40 tasks.*.delay:{p50: 1s, p95: 2s}]",
		"map[arrivals.count:50 limit:40 tasks.*.delay:3 s]",
	}, sets)
	require.Equal(t, new(2), f.Recommended)
}

// With one arrival that fails half the time, some seeds have no latency at all.
func TestSimulateGivesTheMeansOfItsSeeds(t *testing.T) {
	const seeds = 8
	args := []string{chatScenario, "--set", "arrivals.count=1", "--set", "tasks.reply.fail=50%"}
	figures := map[string][]float64{}
	for seed := 5; seed < 5+seeds; seed++ {
		row := simulateJSON(t, append(args, "--seeds", "1", "--set", fmt.Sprint("seed=", seed))...).Rows[0]
		for key, value := range row {
			if number, ok := value.(float64); ok {
				figures[key] = append(figures[key], number)
			}
		}
	}
	require.Less(t, len(figures["p95_ns"]), seeds)
	require.Greater(t, len(figures["p95_ns"]), 1)

	row := simulateJSON(t, append(args, "--seeds", fmt.Sprint(seeds), "--set", "seed=5")...).Rows[0]
	for _, key := range strings.Fields("workflows succeeded mean_ns p50_ns p95_ns p99_ns attempts refused value cost_nanousd") {
		sum := 0.0
		for _, value := range figures[key] {
			sum += value
		}
		tolerance := 1e-9
		if strings.HasSuffix(key, "_ns") {
			tolerance = 0.5
		}
		require.InDelta(t, sum/float64(len(figures[key])), row[key], tolerance, key)
		require.Contains(t, row["intervals"], key)
	}
}

func TestSimulateHasNullsIfNothingSucceeds(t *testing.T) {
	f := simulateJSON(t, chatScenario, "--set", "arrivals.count=10", "--set", "tasks.reply.fail=100%")
	require.Nil(t, f.Recommended)
	for _, key := range strings.Fields("mean_ns p50_ns p95_ns p99_ns cost_per_useful_nanousd") {
		require.Contains(t, f.Rows[0], key)
		require.Nil(t, f.Rows[0][key], key)
	}
}

func TestSimulateReportsASwampedRun(t *testing.T) {
	if testing.Short() {
		t.Skip("it holds a million tasks")
	}
	f := simulateJSON(t, chatScenario, "--seeds", "1", "--set", "arrivals={rate: 1000000/s, count: 1100000}", "--set", "tasks.reply.delay=1h")
	require.Nil(t, f.Recommended)
	require.Equal(t, true, f.Rows[0]["swamped"])
	require.Contains(t, f.Rows[0]["reason"], "the arrivals were ended early")
}

func TestSimulateTextFits(t *testing.T) {
	text := simulate(t, supportScenario, "--seeds", "2", "--p95", "1s", "--set", "arrivals.count=300",
		"--vary", "limit=1,20", "--vary", "models.large.first_token={p50: 900ms, p95: 3s},{samples: [1s, 2s, 3s, 4s, 5s, 6s, 7s, 8s, 9s, 1m]}")
	for line := range strings.Lines(text) {
		require.LessOrEqual(t, uniseg.StringWidth(line), 100, line)
	}
}

func TestSimulateGivesTheSameBytesOnAnyNumberOfCores(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"text", "json", "bench", "html"} {
		var outputs []string
		for _, cores := range []string{"1", "2"} {
			cmd := exec.CommandContext(t.Context(), "flowbench", "simulate", chatScenario, "--format", format,
				"--set", "arrivals.count=200", "--vary", "limit=20,30", "--p95", "15s")
			cmd.Env = append(os.Environ(), "GOMAXPROCS="+cores, "GORACE=atexit_sleep_ms=0")
			out, err := cmd.Output()
			require.NoError(t, err)
			outputs = append(outputs, string(out))
		}
		require.Equal(t, outputs[0], outputs[1], format)
	}
}

func TestSimulateRefusesNonsenseBeforeItRuns(t *testing.T) {
	hundred := strings.Repeat("1,", 99) + "1"
	for args, want := range map[string]string{
		"--set limit":                          "write it as in --set limit=8",
		"--set limit=":                         "write limit=none",
		"--set limt=3":                         `did you mean "limit"`,
		"--set models.larg.rpm=3":              `did you mean "large"`,
		"--set arrivals.rate=2":                "write 2/s or 2/min",
		"--set limit=1 --vary Limit=2,3":       "given twice",
		"--vary limit=":                        "has no values",
		"--vary limit=1,,2":                    "has an empty value",
		"--vary limit=8,1,000":                 "write 1000",
		"--vary limit=100,x":                   `limit is "x"`,
		"--vary tasks.*.delay={mean:1s":        "brackets that do not match",
		`--vary tasks.*.model="a,b`:            "quote that is never closed",
		"--p95 20":                             "write 20s or 20ms",
		"--p95 0s":                             "a duration above 0",
		"--success 99":                         "write 99%",
		"--seeds 0":                            "use from 1 to 10000",
		"--seeds 10001":                        "use from 1 to 10000",
		"--set seed=9223372036854775807":       "use a smaller seed",
		"--copies 2":                           "takes no copies",
		"--format xml":                         "use text, markdown, json, bench or html",
		"--seeds 2000 --vary limit=" + hundred: "limit of 100000 runs",
		"--vary seed=" + hundred + " --vary limit=" + hundred: "limit of 1000 rows",
	} {
		// So many arrivals would take minutes to run.
		command := append([]string{"simulate", chatScenario, "--set", "arrivals.count=100000000"}, strings.Fields(args)...)
		var stdout, stderr bytes.Buffer
		require.Equal(t, 2, cli.Main(command, nil, &stdout, &stderr), args)
		require.Contains(t, stderr.String(), want)
		require.Empty(t, stdout.String())
	}
}

func TestCtrlCStopsSimulate(t *testing.T) {
	t.Parallel()
	// Writing the scenario to a pipe succeeds only once the command reads it, and so handles signals.
	cmd := exec.CommandContext(t.Context(), "flowbench", "simulate", "/dev/stdin", "--seeds", "10000")
	scenario := "arrivals: {rate: 1/s, count: 100000000}\ntasks: [{name: a, delay: {mean: 1s}}]\n" + strings.Repeat("# padding\n", 20_000)
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = io.WriteString(stdin, scenario)
	require.NoError(t, err)
	require.NoError(t, stdin.Close())
	time.Sleep(time.Second) // for a run to start; the result is the same if none has

	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	line, err := bufio.NewReader(stderr).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "flowbench: interrupted\n", line)
	require.Error(t, cmd.Wait())
	require.Equal(t, 130, cmd.ProcessState.ExitCode())
}

func TestTheSimulateManualShowsItsExample(t *testing.T) {
	require.Equal(t, read(t, supportScenario), blocks(t, root+"/docs/explore.md", "yaml")[0])
}
