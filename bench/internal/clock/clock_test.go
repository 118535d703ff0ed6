//go:build linux && amd64

package clock_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/clock"
)

var clocks = map[string]runner{"virtual": clock.Virtual, "real": clock.Real}

func TestAJobKeepsItsExitCodeAndOutput(t *testing.T) {
	need(t)
	for name, on := range clocks {
		r := runOn(t.Context(), on, clock.Options{}, "sh", "-c", "head -c 3000000 /dev/zero; exit 3")
		assert.EqualError(t, r.exit, "exit code 3", name)
		assert.Len(t, r.output, 3000000, name)
		assert.Positive(t, r.CPU, name)
		assert.EqualError(t, runOn(t.Context(), on, clock.Options{}, "sh", "-c", "kill -SEGV $$").exit, "killed by signal 11 (segmentation fault)", name)
		assert.Error(t, runOn(t.Context(), on, clock.Options{}, "no-such-program").exit, name)
	}
}

func TestAJobKeepsItsSignalsAndCores(t *testing.T) {
	need(t, "nproc")
	const script = "grep -E '^Sig(Blk|Ign)' /proc/self/status; nproc; ulimit -n"
	want := runOn(t.Context(), clock.Real, clock.Options{}, "sh", "-c", script).output
	assert.Contains(t, want, "SigIgn")
	assert.Equal(t, want, runOn(t.Context(), clock.Virtual, clock.Options{}, "sh", "-c", script).output)
}

func isAlive(t *testing.T, pid string) bool {
	t.Helper()
	_, err := strconv.Atoi(pid)
	require.NoError(t, err)
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestNoProcessOutlivesItsRun(t *testing.T) {
	need(t, "setsid")
	for name, script := range map[string]string{"virtual": "setsid sh -c 'trap \"\" TERM; sleep 1000' & echo $!", "real": "sleep 1000 & echo $!"} {
		r := runOn(t.Context(), clocks[name], clock.Options{}, "sh", "-c", script)
		require.NoError(t, errors.Join(r.runErr, r.exit))
		assert.Eventually(t, func() bool { return !isAlive(t, strings.TrimSpace(r.output)) }, time.Minute, 10*time.Millisecond, name)
	}
}

func TestARareWaitEndsTheRunWithItsName(t *testing.T) {
	r := runOn(t.Context(), clock.Virtual, clock.Options{}, compileC(t), "inheritance")
	assert.ErrorAs(t, r.runErr, new(*clock.UnsupportedError))
	assert.ErrorContains(t, r.runErr, "program inheritance (process ")
	assert.ErrorContains(t, r.runErr, "a timeout on a futex with priority inheritance")
}

func TestTheSeedSettlesARace(t *testing.T) {
	need(t)
	orders := map[string]bool{}
	for seed := range int64(12) {
		race := func() string {
			return runOn(t.Context(), clock.Virtual, clock.Options{Seed: seed}, "sh", "-c", "(sleep 1; echo a) & (sleep 1; echo b) & wait").output
		}
		order := race()
		assert.Equal(t, order, race())
		orders[order] = true
	}
	assert.Equal(t, map[string]bool{"a\nb\n": true, "b\na\n": true}, orders)
}

const fetch = `import sys, time, urllib.request
began = time.monotonic()
try:
    body = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sys.argv[1], timeout=5).read()
    print(len(body), round(time.monotonic() - began, 1))
except OSError as error:
    print(error)
time.sleep(3600)`

func TestGoroutinesShareTheClock(t *testing.T) {
	need(t, "python3")
	var output strings.Builder
	_, err := clock.Virtual(t.Context(), clock.Options{Serves: func(host string) bool { return host == "served.invalid" }}, func(_ context.Context, tree clock.Tree) {
		listener, err := tree.Listen()
		if !assert.NoError(t, err) {
			return
		}
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(3 * time.Second)
			_, _ = w.Write(make([]byte, 20<<20)) // more than a socket holds
		})}
		defer server.Close()
		go func() { _ = server.Serve(listener) }()
		for _, host := range []string{listener.Addr().String(), "served.invalid"} {
			<-tree.Start(clock.Command{Args: []string{"python3", "-c", fetch, "http://" + host}, Env: os.Environ(), Stdout: &output, Door: listener}).Done()
		}
	})
	require.NoError(t, err)
	assert.Equal(t, "20971520 3.0\n20971520 3.0\n", output.String())
}

func TestOnlyWhatIsAllowedIsReached(t *testing.T) {
	need(t, "python3")
	var requests atomic.Int64
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		time.Sleep(300 * time.Millisecond)
		_, _ = io.WriteString(w, "hello")
	}))
	defer outside.Close()
	address := outside.Listener.Addr().String()

	refused := runOn(t.Context(), clock.Virtual, clock.Options{}, "python3", "-c", fetch, outside.URL)
	assert.Contains(t, refused.output, "Connection refused")
	assert.Equal(t, map[string]int{address: 1}, refused.Refused)
	assert.Zero(t, requests.Load())

	unnamed := runOn(t.Context(), clock.Virtual, clock.Options{}, "python3", "-c", fetch, "http://search.invalid")
	assert.Contains(t, unnamed.Refused, "search.invalid")

	allowed := runOn(t.Context(), clock.Virtual, clock.Options{Allow: []string{address}}, "python3", "-c", fetch, outside.URL)
	require.NoError(t, allowed.runErr)
	assert.True(t, strings.HasPrefix(allowed.output, "5 "), allowed.output)
	assert.Equal(t, map[string]int{address: 1}, allowed.Allowed)
	assert.Positive(t, allowed.Paced)
	assert.Less(t, allowed.Paced, time.Minute, "the hour after the connection is closed is virtual")
	assert.InDelta(t, time.Hour+allowed.Paced, allowed.took, float64(allowed.Paced))
}

func TestDatagramsAndUnixSocketsAreGuardedToo(t *testing.T) {
	need(t, "python3")
	udp, err := net.ListenPacket("udp4", "127.0.0.1:0")
	require.NoError(t, err)
	defer udp.Close()
	folder, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	local, err := net.Listen("unix", filepath.Join(folder, "s"))
	require.NoError(t, err)
	defer local.Close()
	_, port, _ := net.SplitHostPort(udp.LocalAddr().String())

	r := runOn(t.Context(), clock.Virtual, clock.Options{}, "python3", "-c", fmt.Sprintf(`import os
from socket import *
os.chdir(%q)
def attempt(do):
    try: do(); print("reached")
    except OSError: print("refused")
outside = ("127.0.0.1", %s)
attempt(lambda: socket(AF_INET, SOCK_DGRAM).sendto(b"x", outside))
attempt(lambda: socket(AF_INET, SOCK_DGRAM).sendmsg([b"x"], [], 0, outside))
attempt(lambda: socket(AF_UNIX).connect("s"))
own = socket(AF_UNIX); own.bind("own"); own.listen()
attempt(lambda: socket(AF_UNIX).connect(os.path.abspath("own")))
server = socket(AF_INET, SOCK_DGRAM); server.bind(("127.0.0.1", 0))
client = socket(AF_INET, SOCK_DGRAM); client.sendto(b"x", server.getsockname())
attempt(lambda: server.sendto(*server.recvfrom(1)))`, folder, port))
	assert.Equal(t, "refused\nrefused\nrefused\nreached\nreached\n", r.output)
	assert.Equal(t, map[string]int{udp.LocalAddr().String(): 2, local.Addr().String(): 1}, r.Refused)
}

func TestWatchNamesTheProcess(t *testing.T) {
	need(t)
	stopAfter := func(effort, elapsed time.Duration) clock.Options {
		return clock.Options{Watch: func(s clock.Status) error {
			if s.Effort > effort || s.Elapsed > elapsed {
				return errors.New(s.Describe()[0])
			}
			return nil
		}}
	}
	spin := runOn(t.Context(), clock.Virtual, stopAfter(time.Second, time.Hour), "sh", "-c", "while :; do :; done")
	assert.Regexp(t, `^sh -c while :; do :; done \(process \d+\) is running$`, spin.runErr)
	fifo := filepath.Join(t.TempDir(), "fifo")
	deadlock := runOn(t.Context(), clock.Virtual, stopAfter(time.Minute, time.Hour), "sh", "-c", "mkfifo $0; cat $0; true", fifo)
	assert.Regexp(t, `^cat .* waits for input or output$`, deadlock.runErr)
}
