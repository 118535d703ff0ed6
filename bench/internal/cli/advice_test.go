package cli

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A noticeWriter ends the command once it has said how long it will take.
type noticeWriter struct {
	notice string
	stop   func()
}

func (w *noticeWriter) Write(text []byte) (int, error) {
	if bytes.Contains(text, []byte("will take")) {
		w.notice = string(text)
		w.stop()
	}
	return len(text), nil
}

func TestALongRealRunSaysSoFirst(t *testing.T) {
	const scenario = "arrivals: {times: [0s, 9600h]}\n" +
		"tasks: [{name: a, agent: x, workflow: a, delay: 1s}, {name: b, agent: x, workflow: b, delay: 1s}]"
	file := filepath.Join(t.TempDir(), "months.yaml")
	require.NoError(t, os.WriteFile(file, []byte(scenario), 0o600))
	for command, want := range map[string]string{
		"run":                       "about 400 days; --speed or --runner simulator",
		"run --speed 9600":          "about 60 minutes",
		"ablate --runner flow-poll": "about 800 days",
		"sweep --limits 1,2,3":      "about 1200 days",
		"compare --runners flow-poll --rounds 10": "about 4000 days",
	} {
		ctx, stop := context.WithTimeout(t.Context(), 20*time.Second)
		stderr := &noticeWriter{stop: stop}
		a := &app{stdout: &bytes.Buffer{}, stderr: stderr, format: formatText}
		root := a.root()
		root.SetArgs(append(strings.Fields(command), file))
		require.Error(t, root.ExecuteContext(ctx), command)
		stop()
		require.Contains(t, stderr.notice, want, command)
		require.Contains(t, stderr.notice, "arrivals.rate", command)
	}
}
