package gotool

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func shell(script string) Command { return Command{Name: "sh", Args: []string{"-c", script}} }

func TestAFailureCarriesWhatTheProgramSaid(t *testing.T) {
	failing := shell(`echo "out $WORD"; echo err >&2; exit 3`)
	failing.Env = []string{"WORD=given"}
	t.Setenv("WORD", "inherited")

	stdout, err := failing.Output(t.Context())
	require.Equal(t, "out given\n", stdout)
	require.EqualError(t, err, "sh failed: exit status 3\nerr")

	both, _, err := failing.CombinedOutput(t.Context())
	require.Equal(t, "out given\nerr\n", both)
	require.ErrorAs(t, err, new(*ExitError))

	_, err = Command{Name: "no-such-program"}.Output(t.Context())
	require.ErrorIs(t, err, ErrNotFound)
}

func TestCancellingEndsTheChildrenToo(t *testing.T) {
	command := shell("sleep 3600 > pipe & wait")
	command.Dir = t.TempDir()
	path := filepath.Join(command.Dir, "pipe")
	require.NoError(t, syscall.Mkfifo(path, 0o600))

	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		_, err := command.Output(ctx)
		result <- err
	}()
	pipe, err := os.Open(path) // returns once the child has the other end
	require.NoError(t, err)
	defer pipe.Close()
	cancel()
	require.ErrorIs(t, <-result, context.Canceled)
	_, err = io.ReadAll(pipe) // returns once the child has gone
	require.NoError(t, err)
}
