package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyAHostThatIsAskedForOpensTheServerToTheNetwork(t *testing.T) {
	for _, c := range []struct {
		address, url string
		exposed      bool
	}{
		{defaultAddress, "http://127.0.0.1:0", false},
		{"8080", "http://127.0.0.1:8080", false},
		{":8080", "http://127.0.0.1:8080", false},
		{"[]:8080", "http://127.0.0.1:8080", false},
		{"[::1]:8080", "http://[::1]:8080", false},
		{"0.0.0.0:8080", "http://127.0.0.1:8080", true},
		{"[::]:8080", "http://127.0.0.1:8080", true},
		{"192.0.2.1:8080", "http://192.0.2.1:8080", true},
	} {
		local, err := resolveAddress(c.address)
		require.NoError(t, err, c.address)
		require.Equal(t, c.url, urlOf(local), c.address)
		require.Equal(t, c.exposed, isExposed(local), c.address)
	}
}

func TestABadAddressIsToldHowToLook(t *testing.T) {
	for _, address := range []string{"", ":", "localhost", "127.0.0.1", "65536", "-1", ":http", "::1", "http://127.0.0.1:80"} {
		_, err := resolveAddress(address)
		require.ErrorContains(t, err, "give PORT or HOST:PORT", address)
	}
}

func TestAPortInUseIsNamed(t *testing.T) {
	first, err := listen(":0")
	require.NoError(t, err)
	defer first.Close()
	require.False(t, isExposed(first.Addr()))

	_, port, err := net.SplitHostPort(first.Addr().String())
	require.NoError(t, err)
	_, err = listen(port)
	require.ErrorContains(t, err, "127.0.0.1:"+port+" is in use")
}

// pipes is a listener in memory, so that timeouts pass in virtual time.
type pipes struct {
	accepted chan net.Conn
	closing  sync.Once
}

func (p *pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p.accepted; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p *pipes) Close() error {
	p.closing.Do(func() { close(p.accepted) })
	return nil
}

func (p *pipes) Addr() net.Addr { return &net.TCPAddr{} }

// send starts a server and sends it the text. It returns the server's side of the
// talk, and a function that stops the server and waits for it.
func send(t *testing.T, handler http.HandlerFunc, text string) (reply *bufio.Reader, stop func()) {
	t.Helper()
	listener := &pipes{accepted: make(chan net.Conn)}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- serveHTTP(ctx, listener, handler) }()
	stop = sync.OnceFunc(func() {
		cancel()
		require.NoError(t, <-ended)
	})
	t.Cleanup(stop)

	client, conn := net.Pipe()
	listener.accepted <- conn
	go func() { _, _ = io.WriteString(client, text) }() // the server may refuse to read it all
	return bufio.NewReader(client), stop
}

func post(length int, body string) string {
	return fmt.Sprintf("POST / HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n%s", length, body)
}

func readBody(w http.ResponseWriter, r *http.Request) {
	if _, err := io.Copy(io.Discard, r.Body); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

func TestAClientThatFallsSilentIsDropped(t *testing.T) {
	for name, c := range map[string]struct {
		sent  string
		after time.Duration
	}{
		"in the header":    {"POST / HTTP/1.1\r\n", headerTimeout},
		"in the body":      {post(10, "half"), requestTimeout},
		"between requests": {post(0, ""), idleTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				reply, _ := send(t, readBody, c.sent)
				_, err := io.ReadAll(reply)
				require.NoError(t, err)
				require.Equal(t, c.after, time.Since(began).Truncate(time.Second))
			})
		})
	}
}

func TestAHeaderThatIsTooLargeIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reply, _ := send(t, readBody, "GET / HTTP/1.1\r\nCookie: "+strings.Repeat("a", 2*maxHeaderBytes))
		text, err := io.ReadAll(reply)
		require.NoError(t, err)
		require.Contains(t, string(text), "431 Request Header Fields Too Large")
	})
}

func TestAStalledReplyOutlastsTheTimeoutsButNotTheServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		returned := make(chan struct{}, 1)
		reply, stop := send(t, func(w http.ResponseWriter, r *http.Request) {
			readBody(w, r)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
			returned <- struct{}{}
		}, post(2, "{}"))
		response, err := http.ReadResponse(reply, nil)
		require.NoError(t, err)
		defer response.Body.Close()
		time.Sleep(time.Hour)
		require.Empty(t, returned)

		began := time.Now()
		stop()
		require.Zero(t, time.Since(began))
		require.Len(t, returned, 1)
		_, err = io.ReadAll(response.Body)
		require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	})
}
