package machine

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func noticed(w *Watch) bool {
	w.Check()
	return slices.ContainsFunc(w.Warnings, func(s string) bool { return strings.Contains(s, "another flowbench run") })
}

func TestMain(m *testing.M) {
	if os.Getenv("TEST_SECOND_RUN") == "" {
		goleak.VerifyTestMain(m)
		return
	}
	w := Announce(func(string) {})
	fmt.Println(noticed(w))
	_, _ = io.ReadAll(os.Stdin)
	w.Close()
}

func TestTwoRunsNoticeEachOther(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	first := Announce(func(string) {})
	defer first.Close()
	require.False(t, noticed(first))

	second := exec.CommandContext(t.Context(), os.Args[0])
	second.Env = append(os.Environ(), "TEST_SECOND_RUN=1", "GORACE=atexit_sleep_ms=0")
	stdin, err := second.StdinPipe()
	require.NoError(t, err)
	stdout, err := second.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, second.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "true\n", line)
	require.True(t, noticed(first))
	require.NoError(t, stdin.Close())
	require.NoError(t, second.Wait())
}

func TestABusyMachineGetsAWarningWithTheRemedy(t *testing.T) {
	for after, want := range map[string]string{
		"cpu  120 0 100 120 100 0 0 0 0 0\n": "stop the other work",
		"cpu  101 0 100 130 109 0 0 0 0 0\n": "",
	} {
		synctest.Test(t, func(t *testing.T) {
			readings := []string{"cpu  100 0 100 100 100 0 0 0 0 0\n", after}
			readStat := func() string {
				stat := readings[0]
				readings = readings[1:]
				return stat
			}
			warning := ""
			w := Watch{warn: func(s string) { warning = s }}
			w.checkLoad(readStat, 2)
			require.Contains(t, warning, want)
			require.Equal(t, want == "", warning == "")
		})
	}
}
