package sandbox

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"time"

	"github.com/flowbench/flowbench/fixtures/provider"
)

// replaceTransport makes the default transport lead to the provider, however a program comes by it.
//
// It stays an *http.Transport, because SDKs assert that in order to clone it. A clone keeps only the
// dialers, so those lead to the provider too. So do the dialers of the old transport, which a
// package may have taken before the run.
func (s *Sandbox) replaceTransport() {
	s.local = http.DefaultTransport
	if old, ok := http.DefaultTransport.(*http.Transport); ok {
		old.CloseIdleConnections()
		local := old.Clone()
		local.DisableKeepAlives = true // so that it leaves no goroutine behind
		s.local = local
		swap(s, &old.Proxy, nil)
		swap(s, &old.DialContext, dialer("http"))
		swap(s, &old.DialTLSContext, dialer("https"))
	}
	direct := &http.Transport{DialContext: dialer("http"), DialTLSContext: dialer("https")}
	direct.RegisterProtocol("http", s)
	direct.RegisterProtocol("https", s)
	swap(s, &http.DefaultTransport, http.RoundTripper(direct))
}

// RoundTrip answers a request that was given to the default transport.
func (s *Sandbox) RoundTrip(r *http.Request) (*http.Response, error) {
	if s.allowsLocal.Load() && isLocalHost(r.URL.Hostname()) && !provider.Serves(r) {
		return s.local.RoundTrip(r)
	}
	return s.provider.RoundTrip(r)
}

// dialer returns one whose connections are in memory, and carry one request each. A transport
// passes on the values of that request's context, and so its arrival and its agent.
func dialer(scheme string) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		s := current.Load()
		switch {
		case s == nil && scheme == "https": // the clone has outlived the runs
			return new(tls.Dialer).DialContext(ctx, network, address)
		case s == nil:
			return new(net.Dialer).DialContext(ctx, network, address)
		}
		client, server := net.Pipe()
		go s.serve(context.WithoutCancel(ctx), server, scheme)
		return client, nil
	}
}

// serve reports any fault by closing the connection.
func (s *Sandbox) serve(ctx context.Context, connection net.Conn, scheme string) {
	defer connection.Close()
	s.track(connection, true)
	defer s.track(connection, false)
	request, err := http.ReadRequest(bufio.NewReader(connection))
	if err != nil {
		return
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, connection) // it ends when either side closes
		cancel()
	}()
	request = request.WithContext(ctx)
	request.Body = io.NopCloser(bytes.NewReader(body))
	request.URL.Scheme = scheme
	request.URL.Host = request.Host
	request.RequestURI = ""
	response, err := s.RoundTrip(request)
	if err != nil {
		return
	}
	response.Close = true
	response.TransferEncoding = []string{"chunked"} // so that an answer that is cut does not look whole
	_ = response.Write(connection)
	_ = response.Body.Close()
}

func (s *Sandbox) track(connection net.Conn, open bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if open && s.pipes != nil {
		s.pipes[connection] = true
	} else {
		delete(s.pipes, connection)
	}
}

// ClosePipes ends the connections in memory whose answers were never read. Their goroutines would
// wait for ever. In virtual time, call it inside the bubble.
func (s *Sandbox) ClosePipes() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for connection := range s.pipes {
		_ = connection.Close() // a pipe's never fails
	}
	s.pipes = nil
}

// Guard returns a context whose requests cannot be sent over a real connection. That covers one that
// was opened before the run, and systems on which opening one cannot be stopped.
func (s *Sandbox) Guard(ctx context.Context) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		remote := info.Conn.RemoteAddr()
		if remote == nil || !strings.HasPrefix(remote.Network(), "tcp") {
			return
		}
		host, _, _ := net.SplitHostPort(remote.String())
		if !s.permits(remote.String(), isLocalHost(host)) {
			_ = info.Conn.Close() // the request then reports that
		}
	}})
}

// blockingResolver finds only the names in the hosts file, such as localhost.
var blockingResolver = &net.Resolver{
	PreferGo: true,
	Dial:     func(context.Context, string, string) (net.Conn, error) { return nameServer{}, nil },
}

// prepareResolver has the net package make the channels that it makes on first use. Made inside one
// run's virtual time, they would end the process in the next.
var prepareResolver = sync.OnceFunc(func() {
	_, _ = blockingResolver.LookupHost(context.Background(), "flowbench.invalid") // it is meant to fail
})

// A nameServer notes what it is asked, and does not answer.
type nameServer struct{ net.Conn }

func (nameServer) SetDeadline(time.Time) error { return nil }
func (nameServer) Close() error                { return nil }

func (nameServer) Write(query []byte) (int, error) {
	if s := current.Load(); s != nil {
		return 0, s.Block(askedName(query))
	}
	return 0, errBlocked
}

// askedName reads a DNS query as it is sent over a stream: its length, its header, and then the
// name's parts, each after its own length.
func askedName(query []byte) string {
	const lengthAndHeader = 2 + 12
	var parts []string
	for at := lengthAndHeader; query[at] != 0; at += 1 + int(query[at]) {
		parts = append(parts, string(query[at+1:][:query[at]]))
	}
	return strings.Join(parts, ".")
}
