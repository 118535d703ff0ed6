//go:build linux && amd64

package clock_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/clock"
)

var repeats = flag.Int("repeats", 5, "how many runs must give the same figures on a busy machine")

type runner func(context.Context, clock.Options, clock.Func) (clock.Report, error)

// A ran is what became of one command.
type ran struct {
	clock.Report
	output       string
	took         time.Duration
	exit, runErr error
}

type lockedText struct {
	sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(data []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(data)
}

func runOn(ctx context.Context, on runner, o clock.Options, args ...string) (r ran) {
	if o.Watch == nil {
		o.Watch = func(s clock.Status) error {
			if s.Elapsed > 48*time.Hour || s.Effort > time.Minute {
				return errors.New("it hangs: " + strings.Join(s.Describe(), "; "))
			}
			return nil
		}
	}
	var output lockedText
	r.Report, r.runErr = on(ctx, o, func(ctx context.Context, tree clock.Tree) {
		began := time.Now()
		job := tree.Start(clock.Command{Args: args, Env: os.Environ(), Stdout: &output, Stderr: &output})
		select {
		case <-job.Done():
			r.took, r.exit = time.Since(began), job.Err()
		case <-ctx.Done():
		}
	})
	r.output = output.text.String()
	return r
}

// need skips the test if a program is missing, except in CI, which installs them all.
func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
			t.Skip(err)
		}
	}
	if err := clock.Check(); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	require.NoError(t, clock.Check())
}

func compile(t *testing.T, compiler string, args ...string) string {
	t.Helper()
	need(t, compiler)
	binary := filepath.Join(t.TempDir(), "program")
	last := len(args) - 1
	output, err := exec.CommandContext(t.Context(), compiler, append(args[:last:last], "-o", binary, args[last])...).CombinedOutput()
	require.NoError(t, err, string(output))
	return binary
}

func compileC(t *testing.T) string { return compile(t, "cc", "-w", "-pthread", "testdata/waits.c") }

// timeline splits a program's output into what it saw, and the milliseconds from each event to the next.
func timeline(t *testing.T, r ran) (events []string, gaps []float64) {
	t.Helper()
	require.NoError(t, errors.Join(r.runErr, r.exit), r.output)
	last := 0.0
	for line := range strings.Lines(r.output) {
		when, event, _ := strings.Cut(strings.TrimSpace(line), " ")
		ms, err := strconv.ParseFloat(when, 64)
		require.NoError(t, err, r.output)
		events, gaps, last = append(events, event), append(gaps, ms-last), ms
	}
	require.NotEmpty(t, events)
	return events, gaps
}

const step = 200.0 // ms

// inSteps rounds the gaps, and returns how far the worst was off.
func inSteps(gaps []float64) (steps []int, worst float64) {
	for _, gap := range gaps {
		n := int(gap/step + 0.5)
		steps, worst = append(steps, n), max(worst, gap-step*float64(n), step*float64(n)-gap)
	}
	return steps, worst
}

// The real clock is the oracle: each program must see the same things, in the same order and at the same times, on ours.
func TestConformance(t *testing.T) {
	need(t, "bash", "node", "python3")
	programs := map[string][]string{
		"Go": {compile(t, "go", "build", "./testdata/goprogram")}, "Node": {"node", "testdata/waits.mjs"},
		"Python": {"python3", "testdata/waits.py"}, "shell": {"bash", "testdata/waits.sh"},
	}
	inC := compileC(t)
	for name := range strings.FieldsSeq("clocks sleeps polls locks signals stops alarms timers timerfds sockets") {
		programs["C/"+name] = []string{inC, name}
	}
	var waiting sync.WaitGroup
	var inRealTime sync.Map
	for name, args := range programs {
		waiting.Go(func() { inRealTime.Store(name, runOn(t.Context(), clock.Real, clock.Options{}, args...)) })
	}
	waiting.Wait()

	for name, args := range programs {
		t.Run(name, func(t *testing.T) {
			events, gaps := timeline(t, runOn(t.Context(), clock.Virtual, clock.Options{}, args...))
			steps, worst := inSteps(gaps)
			assert.Less(t, worst, 2.5, "Node and Go round their timers to a millisecond: %v", gaps)

			stored, _ := inRealTime.Load(name)
			oracle, _ := stored.(ran)
			for tries := 1; ; tries++ { // a busy machine makes the real clock's times wrong
				realEvents, realGaps := timeline(t, oracle)
				realSteps, _ := inSteps(realGaps)
				if tries == 8 || assert.ObjectsAreEqual(realEvents, events) && assert.ObjectsAreEqual(realSteps, steps) {
					assert.Equal(t, realEvents, events)
					assert.Equal(t, realSteps, steps, events)
					return
				}
				oracle = runOn(t.Context(), clock.Real, clock.Options{}, args...)
			}
		})
	}
}

// A jump that comes too early would move an event, and is likeliest while threads wait for a core.
func TestRunsRepeatOnABusyMachine(t *testing.T) {
	need(t, "bash", "node", "python3")
	inC := compileC(t)
	programs := [][]string{
		{inC, "relay"}, {inC, "signals"}, {"bash", "testdata/waits.sh"}, {"python3", "testdata/waits.py"}, {"node", "testdata/waits.mjs"},
		{compile(t, "go", "build", "./testdata/goprogram")},
	}
	for range max(1, runtime.NumCPU()/2) {
		spinner := exec.CommandContext(t.Context(), "sh", "-c", "while kill -0 $PPID; do :; done")
		require.NoError(t, spinner.Start())
		t.Cleanup(func() { _ = spinner.Wait() })
	}
	for _, args := range programs {
		first := runOn(t.Context(), clock.Virtual, clock.Options{}, args...)
		require.NoError(t, errors.Join(first.runErr, first.exit), first.output)
		if args[len(args)-1] == "relay" {
			require.Equal(t, "0.000 laps 1 \n200.000 signal 14 \n", first.output)
		}
		for n := 1; n < *repeats; n++ {
			again := runOn(t.Context(), clock.Virtual, clock.Options{}, args...)
			require.Equal(t, fmt.Sprint(first.output, first.took), fmt.Sprint(again.output, again.took), "run %d of %v", n, args)
		}
	}
}
