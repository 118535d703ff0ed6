package cli_test

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger/prices"
)

const servedScenario = `
models:
  small: {input: 1000, output: 2000}
  free: {first_token: 0s}
replies:
  - {contains: hang, text: Wait., output_tokens: 10, stall: 100%}
  - {text: Hi., output_tokens: 10}
`

// A serving is a "flowbench serve" that has printed its URL.
type serving struct {
	cmd       *exec.Cmd
	file, url string
	stdout    *bufio.Reader
	stderr    bytes.Buffer
}

func startServing(t *testing.T, flags ...string) *serving {
	t.Helper()
	s := &serving{file: filepath.Join(t.TempDir(), "provider.yaml")}
	require.NoError(t, os.WriteFile(s.file, []byte(servedScenario), 0o600))
	s.cmd = exec.CommandContext(t.Context(), "flowbench", append([]string{"serve", s.file}, flags...)...)
	s.cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	s.cmd.Stderr = &s.stderr
	pipe, err := s.cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, s.cmd.Start())

	s.stdout = bufio.NewReader(pipe)
	line, err := s.stdout.ReadString('\n')
	require.NoError(t, err)
	require.Regexp(t, `^http://127\.0\.0\.1:[1-9]\d*\n$`, line)
	s.url = strings.TrimSpace(line)
	return s
}

// chat starts a streamed call of seven input tokens, and returns its reply.
func (s *serving) chat(t *testing.T, model, word string) io.Reader {
	t.Helper()
	body := `{"model": "` + model + `", "stream": true, "messages": [{"role": "user", "content": "` + word + `"}]}`
	response, err := http.Post(s.url+"/v1/chat/completions", "application/json", strings.NewReader(body))
	require.NoError(t, err)
	t.Cleanup(func() { response.Body.Close() })
	require.Equal(t, http.StatusOK, response.StatusCode)
	return response.Body
}

// stop requires exit code 0, and returns what was printed after the URL.
func (s *serving) stop(t *testing.T, signal os.Signal) string {
	t.Helper()
	require.NoError(t, s.cmd.Process.Signal(signal))
	rest := readAll(t, s.stdout)
	require.NoError(t, s.cmd.Wait())
	require.NotContains(t, s.stderr.String(), "warning")
	return rest
}

func readAll(t *testing.T, r io.Reader) string {
	t.Helper()
	text, err := io.ReadAll(r)
	require.NoError(t, err)
	return string(text)
}

func TestServeStopsDespiteAStalledStreamAndBillsIt(t *testing.T) {
	t.Parallel()
	s := startServing(t)
	require.Contains(t, readAll(t, s.chat(t, "small", "hi")), "data: [DONE]")
	stalled := s.chat(t, "small", "hang")

	out := s.stop(t, os.Interrupt)
	require.Regexp(t, `calls +refused +tokens +cost\n +2 +0 +34 +\$0\.054\n`, out)
	require.Contains(t, out, "Dollars are simulated")
	_, err := io.ReadAll(stalled)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestServePrintsTheBillThatItServes(t *testing.T) {
	t.Parallel()
	s := startServing(t, "--listen", ":0", "--format", "json")
	readAll(t, s.chat(t, "small", "hi"))
	response, err := http.Get(s.url + "/bill")
	require.NoError(t, err)
	defer response.Body.Close()
	bill := readAll(t, response.Body)
	require.Regexp(t, `"cost_nanousd": ?27000000\b`, bill)
	require.JSONEq(t, bill, s.stop(t, syscall.SIGTERM))
}

func TestServeDoesNotCallAModelWithNoPricesFree(t *testing.T) {
	t.Parallel()
	s := startServing(t, "--format", "markdown")
	readAll(t, s.chat(t, "free", "hi"))
	out := s.stop(t, os.Interrupt)
	require.Contains(t, out, "| unknown |")
	require.Contains(t, out, "no price")
}

func TestServeLogsWhatItTurnsDownAndSaysWhatItsBillRestsOn(t *testing.T) {
	t.Parallel()
	s := startServing(t, "--speed", "100")
	readAll(t, s.chat(t, "gpt-4o", "hi"))
	response, err := http.Post(s.url+"/v1/chat/completions?key=secret", "", strings.NewReader(`{"model": "small", "messages": [{"role": "a\n\u001b[2J"}]}`))
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())

	out := strings.Join(strings.Fields(s.stop(t, os.Interrupt)), " ")
	require.Contains(t, out, "about $0.0001175")
	require.Contains(t, out, "list of "+prices.KnownDate)
	require.Contains(t, s.stderr.String(), "\n400 POST /v1/chat/completions: Invalid value: 'a  [2J'. Supported values")
}

func TestServeGoesOnWhileNobodyReadsItsLog(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "flowbench", "serve")
	_, err := cmd.StderrPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	url, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)

	client := http.Client{Timeout: time.Minute}
	for range 1000 { // a pipe holds the lines of about 300
		response, err := client.Get(strings.TrimSpace(url) + "/nowhere")
		require.NoError(t, err)
		require.Contains(t, readAll(t, response.Body), "has no GET")
		require.NoError(t, response.Body.Close())
	}
	require.NoError(t, cmd.Process.Signal(os.Interrupt))
	require.NoError(t, cmd.Wait())
}

func TestServeSaysThatAPortIsInUse(t *testing.T) {
	t.Parallel()
	s := startServing(t)
	address := strings.TrimPrefix(s.url, "http://")
	second := exec.CommandContext(t.Context(), "flowbench", "serve", s.file, "--listen", address)
	out, err := second.CombinedOutput()
	require.Error(t, err)
	require.Equal(t, 2, second.ProcessState.ExitCode())
	require.Contains(t, string(out), address+" is in use")
	s.stop(t, os.Interrupt)
}

func TestServeRefusesABodyThatIsTooLarge(t *testing.T) {
	t.Parallel()
	s := startServing(t)
	unknownLength := io.MultiReader(bytes.NewReader(make([]byte, 32<<20+1)))
	response, err := http.Post(s.url+"/v1/messages", "application/json", unknownLength)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusRequestEntityTooLarge, response.StatusCode)
	require.Contains(t, s.stop(t, os.Interrupt), "1 request got a 4xx")
}

func TestServesPageShowsItsExample(t *testing.T) {
	require.Equal(t, read(t, root+"/docs/examples/provider.yaml"), blocks(t, root+"/docs/provider.md", "yaml")[0])
}
