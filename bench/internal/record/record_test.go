package record_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/flowbench/flowbench/bench/internal/record"
	"github.com/flowbench/flowbench/fixtures/recording"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	request = `{"model":"gpt-4o","stream":true,"messages":[{"role":"user","content":%q}]}`
	ending  = `data: {"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":1000,"completion_tokens":100}}` + "\n\n"
)

func delta(text string) string {
	return fmt.Sprintf(`data: {"choices":[{"delta":{"content":%q}}]}`+"\n\n", text)
}

// A command is a client with the environment that a recorded command gets.
type command struct {
	*record.Recorder
	env    map[string]string
	client *http.Client
	roots  *x509.CertPool
}

// start records in front of a server on loopback. If asUpstream is false, the caller's variables must lead there.
func start(t *testing.T, server *httptest.Server, asUpstream bool) *command {
	t.Helper()
	t.Cleanup(server.Close)
	options := record.Options{Hosts: []string{"provider.invalid"}}
	if asUpstream {
		options.Upstream, _ = url.Parse(server.URL + "/v1")
	}
	r, err := record.Start(options)
	require.NoError(t, err)
	t.Cleanup(r.Close)
	c := &command{Recorder: r, env: map[string]string{}, roots: x509.NewCertPool()}
	for _, variable := range r.Env {
		name, value, _ := strings.Cut(variable, "=")
		c.env[name] = value
	}
	bundle, err := os.ReadFile(c.env["SSL_CERT_FILE"])
	require.NoError(t, err)
	c.roots.AppendCertsFromPEM(bundle)
	proxy, _ := url.Parse(c.env["HTTPS_PROXY"])
	c.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: c.roots}, Proxy: func(r *http.Request) (*url.URL, error) {
		if r.URL.Scheme == "https" {
			return proxy, nil
		}
		return nil, nil
	}}}
	t.Cleanup(c.client.CloseIdleConnections)
	return c
}

func (c *command) post(t *testing.T, address, body string, header ...string) *bufio.Reader {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address, strings.NewReader(body))
	require.NoError(t, err)
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	response, err := c.client.Do(r)
	require.NoError(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return bufio.NewReader(response.Body)
}

func all(t *testing.T, r io.Reader) string {
	t.Helper()
	text, err := io.ReadAll(r)
	require.NoError(t, err)
	return string(text)
}

func (c *command) finish(t *testing.T) *record.Result {
	t.Helper()
	c.Close()
	result, err := c.Result("test")
	require.NoError(t, err)
	return result
}

func TestEachChunkIsPassedOnAsItComesAndKeepsItsTime(t *testing.T) {
	seen := make(chan struct{})
	c := start(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, delta(r.URL.Path))
		_ = http.NewResponseController(w).Flush()
		<-seen // a recorder that held the chunk back would hang here
		time.Sleep(50 * time.Millisecond)
		fmt.Fprint(w, ending)
	})), true)
	for _, base := range []string{c.env["OPENAI_BASE_URL"], "https://eu.provider.invalid/v1"} {
		body := c.post(t, base+"/chat/completions", fmt.Sprintf(request, "Hi"))
		first, err := body.ReadString('\n')
		require.NoError(t, err)
		seen <- struct{}{}
		require.Equal(t, delta("/v1/chat/completions")+ending, first+all(t, body))
	}
	folder := filepath.Dir(c.env["SSL_CERT_FILE"])
	files, _ := filepath.Glob(folder + "/*")
	for _, file := range files {
		text, _ := os.ReadFile(file)
		require.Contains(t, string(text), "CERTIFICATE")
		require.NotContains(t, string(text), "PRIVATE KEY")
	}
	result := c.finish(t)
	require.NoDirExists(t, folder)
	require.Contains(t, result.Cost(), "2 calls, with 2000 tokens in and 200 out")
	require.Contains(t, result.Cost(), "$0.007")
	set, err := recording.Read("f", strings.NewReader(string(result.HAR)))
	require.NoError(t, err)
	require.GreaterOrEqual(t, set.Calls[1].Last-set.Calls[1].First, 50*time.Millisecond)
}

func TestNoKeyIsStoredWhereverItAppears(t *testing.T) {
	secrets := []string{"header/secret+1", "query-secret", "variable-secret", "dotenv-secret", "database-secret", "mcp-secret-1", "sk-proj-0123456789abcdefghijklmn", "cookie-secret"}
	t.Chdir(t.TempDir())
	t.Setenv("SEARCH_API_KEY", secrets[2])
	t.Setenv("DATABASE_URL", "postgres://me:"+secrets[4]+"@db.invalid/x")
	require.NoError(t, os.WriteFile(".env", []byte("export OTHER_TOKEN='"+secrets[3]+"'\r\n"), 0o600))
	t.Setenv("DB_PASS", "pässword-secret")
	t.Setenv("DB_PASSWORD_PROD", "prod-secret")
	t.Setenv("DB_PASSWORD_FILE", "/run/db-login") // a place, and no password
	t.Setenv("OPENAI_API_KEY", "completion")      // a dummy, which is also in the path and in the reply's keys
	text := "keys:\npässword-secret\nprod-secret\n/run/db-login\n" + strings.Join(secrets[:7], "\n")
	c := start(t, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", secrets[7])
		for _, character := range text + r.Header.Get("Authorization") { // as a model would repeat them
			fmt.Fprint(w, delta(string(character)))
		}
		fmt.Fprint(w, ending)
	})), true)
	body := strings.Replace(fmt.Sprintf(request, text), "{", `{"mcp":{"headers":{"X-Auth":"`+secrets[5]+`"}},`, 1)
	address := c.env["OPENAI_BASE_URL"] + "/chat/completions?api-version=1&key=" + secrets[1]
	require.Contains(t, all(t, c.post(t, address, strings.NewReplacer("/", `\/`, "ä", `\u00e4`).Replace(body), "Authorization", "Bearer "+secrets[0])), delta("+"), "the command gets all of it")

	result := c.finish(t)
	set, err := recording.Read("f", strings.NewReader(string(result.HAR)))
	require.NoError(t, err)
	stored := string(result.HAR) + set.Calls[0].Reply.Text
	require.NotContains(t, stored, "secret")
	require.NotContains(t, stored, "sk-proj")
	require.Contains(t, stored, "api-version=1")
	require.Contains(t, stored, "/run/db-login")
	require.EqualValues(t, 100, set.Calls[0].Reply.Usage.OutputTokens)
	require.Len(t, set.Calls[0].Reply.Text, len(text+"Bearer "+secrets[0]))
}

func TestOtherHostsPassThroughUnreadAndAreNamed(t *testing.T) {
	other := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "private") }))
	defer other.Close()
	c := start(t, httptest.NewServer(http.NotFoundHandler()), true)

	_, err := c.client.Get(other.URL) //nolint:bodyclose // there is none
	require.ErrorContains(t, err, "unknown authority", "it is the host's own certificate that the command sees")
	c.roots.AddCert(other.Certificate())
	require.Equal(t, "private", all(t, c.post(t, other.URL+"/v1/chat/completions", fmt.Sprintf(request, "Hi"))))
	all(t, c.post(t, "https://provider.invalid/v1/images/generations", "{}"))

	result := c.finish(t)
	require.Nil(t, result.HAR)
	remarks := strings.Join(result.Remarks(), " ")
	require.Contains(t, remarks, "unread: all traffic to 127.0.0.1")
	require.Contains(t, remarks, "of which 1 may be billed")
}

func TestABaseURLInDotEnvIsKeptAndACallThatIsCutOffIsCounted(t *testing.T) {
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, delta(r.URL.Path))
		if r.Header.Get("Hang") == "" {
			fmt.Fprint(w, ending)
			return
		}
		_ = http.NewResponseController(w).Flush()
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	t.Chdir(t.TempDir())
	t.Setenv("OPENAI_BASE_URL", "")
	require.NoError(t, os.WriteFile(".env", []byte("OPENAI_BASE_URL="+gateway.URL+"/team/v1 # ours\n"), 0o600))
	c := start(t, gateway, false)
	require.True(t, strings.HasSuffix(c.env["OPENAI_BASE_URL"], "/team/v1"), "or the call would go to the real vendor")
	address := c.env["OPENAI_BASE_URL"] + "/chat/completions"
	require.Contains(t, all(t, c.post(t, address, fmt.Sprintf(request, "Hi"))), "/team/v1/chat/completions")
	c.post(t, address, fmt.Sprintf(request, "Hi"), "Hang", "yes")

	result := c.finish(t)
	require.Contains(t, result.Remarks(), "These calls will not be replayed: 1 whose reply broke off.")
	require.Contains(t, result.Cost(), "at least")
}
