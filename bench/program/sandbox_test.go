package program

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/samples"
)

// alone reports whether this is a process of the test's own. If not, it runs the test in one.
// Runs that other tests give up on leave their process in the sandbox for good.
func alone(t *testing.T) bool {
	t.Helper()
	const variable = "RUN_ALONE"
	if os.Getenv(variable) != "" {
		return true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
	cmd.Env = append(os.Environ(), variable+"=1")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), "--- PASS: "+t.Name())
	return false
}

// listen starts a real server on loopback, and counts the requests that reach it.
func listen(t *testing.T) (url string, requests *atomic.Int64) {
	t.Helper()
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func post(ctx context.Context, client *http.Client, url string) error {
	const question = `{"model":"m","stream":true,"messages":[{"role":"user","content":"hi"}]}`
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(question))
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, response.Body)
	return errors.Join(err, response.Body.Close())
}

func cloneOfDefault() *http.Client {
	transport, _ := http.DefaultTransport.(*http.Transport)
	return &http.Client{Transport: transport.Clone()}
}

func TestTheDefaultTransportIsTheProviderHoweverItIsTaken(t *testing.T) {
	if !alone(t) {
		return
	}
	url, requests := listen(t)
	takenBefore := &http.Client{Transport: http.DefaultTransport}
	for name, client := range map[string]func() *http.Client{
		"as it is":       func() *http.Client { return http.DefaultClient },
		"cloned":         cloneOfDefault,
		"before the run": func() *http.Client { return takenBefore },
	} {
		for _, host := range []string{url, "https://provider.invalid"} {
			o := resultOf(t, setupOf(t, fixedLoad, func(ctx context.Context, _ *http.Client, _ int) (int64, error) {
				return 1, post(WithAgent(ctx, "a"), client(), host+"/v1/chat/completions")
			}))
			require.NoError(t, o.Check(), name)
			require.InDelta(t, 1e9, float64(o.figures.Latency.P95), transit, name)
			require.Zero(t, o.figures.Abandoned+o.figures.Unclosed, name)
			require.Zero(t, o.Escapes.Blocked, name)
			require.Equal(t, "a", o.Calls[9].Agent, name)
			require.Equal(t, 9, o.Calls[9].Arrival, name)
		}
	}
	require.Zero(t, requests.Load())
}

func TestARunHasDummyKeysAndThenGivesAllBack(t *testing.T) {
	if !alone(t) {
		return
	}
	url, requests := listen(t)
	t.Setenv("GROQ_API_KEY", "the real one")
	var key atomic.Pointer[string]
	resultOf(t, setupOf(t, fixedLoad, func(context.Context, *http.Client, int) (int64, error) {
		key.Store(new(os.Getenv("GROQ_API_KEY")))
		return 1, nil
	}))
	require.Equal(t, samples.DummyKey, *key.Load())
	require.Equal(t, "the real one", os.Getenv("GROQ_API_KEY"))
	require.NoError(t, post(t.Context(), http.DefaultClient, url+"/v1/chat/completions"))
	require.Equal(t, int64(1), requests.Load())
}

func TestGoroutinesThatOutliveARunCannotMakeRealCalls(t *testing.T) {
	url, requests := listen(t)
	goOn := make(chan struct{})
	late := make(chan error)
	resultOf(t, setupOf(t, "{arrivals: {times: [0s]}, models: {m: {first_token: 1ms}}}", func(context.Context, *http.Client, int) (int64, error) {
		go func() {
			<-goOn
			late <- post(t.Context(), http.DefaultClient, url+"/v1/chat/completions")
		}()
		return 1, nil
	}, RealTime()))
	close(goOn)
	require.ErrorIs(t, <-late, errRunOver)
	require.Zero(t, requests.Load())
}

func TestAGoroutineFromBeforeTheRunDoesNotReachTheProviderOrTheNetwork(t *testing.T) {
	url, requests := listen(t)
	var export, exported atomic.Bool
	go func() {
		for !export.Load() {
			time.Sleep(time.Millisecond)
		}
		_ = post(t.Context(), http.DefaultClient, url+"/v1/traces")
		exported.Store(true)
	}()
	o := resultOf(t, setupOf(t, fixedLoad, func(ctx context.Context, client *http.Client, _ int) (int64, error) {
		for export.Store(true); !exported.Load(); {
			runtime.Gosched()
		}
		return 1, ask(ctx, client, "m", "hi")
	}))
	require.Equal(t, int64(10), o.figures.Attempts)
	require.Equal(t, 1, o.Escapes.Blocked.Count)
	require.Zero(t, requests.Load())
}

func TestATransportOfItsOwnIsStoppedAndNamed(t *testing.T) {
	url, requests := listen(t)
	for want, call := range map[string]func(ctx context.Context, own *http.Client) error{
		url[len("http://"):]: func(ctx context.Context, own *http.Client) error { return post(ctx, own, url) },
		"provider.invalid":   func(ctx context.Context, own *http.Client) error { return post(ctx, own, "https://provider.invalid") },
	} {
		s := setupOf(t, fixedLoad, func(ctx context.Context, client *http.Client, _ int) (int64, error) {
			_ = call(ctx, &http.Client{Transport: &http.Transport{}})
			return 1, ask(ctx, client, "m", "hi")
		})
		o := resultOf(t, s)
		require.Regexp(t, `stopped from reaching the real `+want+`.*, from \S+sandbox_test.go:\d+ `, o.Details("").Warnings[0])
		require.True(t, o.Scope().LowerBound)
	}
	require.Zero(t, requests.Load())
}

func TestAConnectionWithoutTheWorkflowsContextIsStoppedOrSaidToBeUnwatched(t *testing.T) {
	url, _ := listen(t)
	var connected atomic.Int64
	s := setupOf(t, fixedLoad, func(ctx context.Context, client *http.Client, _ int) (int64, error) {
		if connection, err := net.Dial("tcp", url[len("http://"):]); err == nil {
			connected.Add(1)
			_ = connection.Close()
		}
		return 1, ask(ctx, client, "m", "hi")
	})
	o := resultOf(t, s)
	if o.Escapes.Unwatched {
		require.Equal(t, "unwatched", o.Details("").Basis.Gaps[0].Name)
		return
	}
	require.Zero(t, connected.Load())
	require.GreaterOrEqual(t, o.Escapes.Blocked.Count, 10)
}

func TestInRealTimeAProgramMayUseThisMachinesServices(t *testing.T) {
	if !alone(t) {
		return
	}
	url, requests := listen(t)
	s := setupOf(t, "{arrivals: {times: [0s]}, models: {m: {first_token: 1ms}}}", func(ctx context.Context, _ *http.Client, _ int) (int64, error) {
		return 1, errors.Join(post(ctx, http.DefaultClient, url+"/search"), post(ctx, http.DefaultClient, url+"/v1/chat/completions"))
	}, RealTime())
	o := resultOf(t, s)
	require.NoError(t, o.Check())
	require.Equal(t, int64(1), requests.Load())
	require.Equal(t, int64(1), o.figures.Attempts)
	require.Contains(t, o.Details("").Warnings[0], "uses the real 127.0.0.1:")
}

func TestAChildProcessAndItsRealWaitAreGaps(t *testing.T) {
	if !alone(t) {
		return
	}
	o := resultOf(t, setupOf(t, fixedLoad, func(ctx context.Context, client *http.Client, n int) (int64, error) {
		if n == 3 {
			_ = exec.Command("sleep", "1").Run()
		}
		return 1, ask(ctx, client, "m", "hi")
	}))
	require.True(t, o.Escapes.Children || o.Escapes.Unwatched)
	require.Greater(t, o.RealWait, 100*time.Millisecond)
}
