package cli_test

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// interrupt presses Ctrl-C on the command once its scenario has loaded, and
// returns its output. Standard error closes only when its responder has gone too.
func interrupt(t *testing.T, dir string, args ...string) string {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "slow.yaml"),
		[]byte("rates: {per_attempt: 1}\nlimit: 1\ntasks: [{name: a, delay: 2h}, {name: b}]"), 0o600))
	cmd := exec.CommandContext(t.Context(), "flowbench", append(args, "slow.yaml", "--speed", "2")...)
	var stdout bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Env = dir, &stdout, append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	pipe, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	stderr := bufio.NewReader(pipe)
	_, err = stderr.ReadString('\n') // the remark on --speed
	require.NoError(t, err)
	time.Sleep(2 * time.Second) // ample for the first task to start

	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	rest, err := io.ReadAll(stderr)
	require.NoError(t, err)
	require.Contains(t, string(rest), "interrupted")
	require.Error(t, cmd.Wait())
	require.Equal(t, 130, cmd.ProcessState.ExitCode())
	return stdout.String()
}

func TestCtrlCPrintsTheBillSoFar(t *testing.T) {
	t.Parallel()
	out := interrupt(t, t.TempDir(), "run")
	require.Contains(t, out, "with this bill so far")
	require.Regexp(t, `\(total\) +2 cancelled +1 .* \$1\.00`, out)
}

func TestCtrlCDuringCompareLeavesNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.Empty(t, interrupt(t, dir, "compare", "--save", "half"))
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, left, 1, "only the scenario")
}
