package record

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flowbench/flowbench/bench/internal/proxy"
)

// startProxy serves HTTPS_PROXY, and has the command trust the certificates that it shows for providers.
func (r *Recorder) startProxy(ctx context.Context) (err error) {
	if r.authority, err = proxy.NewAuthority(); err != nil {
		return err
	}
	if r.folder, err = os.MkdirTemp("", "flowbench-record-"); err != nil {
		return err
	}
	trust, err := r.authority.TrustIn(r.folder, true)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	opened := &connectionQueue{Listener: listener, connections: make(chan net.Conn), closed: make(chan struct{})}
	r.serve(ctx, opened, func(w http.ResponseWriter, in *http.Request) {
		provider, _ := in.Context().Value(http.LocalAddrContextKey).(hostAddress)
		r.pass(w, in, &url.URL{Scheme: "https", Host: strings.TrimSuffix(string(provider), ":443")})
	})
	r.serve(ctx, listener, func(w http.ResponseWriter, in *http.Request) { r.connect(w, in, opened) })

	r.Env = slices.Concat(r.Env, trust, proxy.Env("http://"+listener.Addr().String())) // the user's own proxy now applies to the recorder
	return nil
}

// connect answers a request for a tunnel. It opens one to a provider, and leads any other to its host unread.
func (r *Recorder) connect(w http.ResponseWriter, in *http.Request, opened *connectionQueue) {
	if in.Method != http.MethodConnect {
		if in.URL.Host == "" {
			http.Error(w, "flowbench: this is a proxy", http.StatusBadRequest)
			return
		}
		r.passPlain(w, in)
		return
	}
	var far net.Conn
	if host := in.URL.Hostname(); !proxy.IsProvider(host, r.Hosts) {
		r.note(func(n *notices) { n.unread[host] = true })
		var err error
		if far, err = dial(in.Context(), in.URL.Host); err != nil {
			http.Error(w, "flowbench: "+err.Error(), http.StatusBadGateway)
			return
		}
		defer far.Close()
	}
	near, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer context.AfterFunc(in.Context(), func() { _ = near.Close() })()
	_, _ = io.WriteString(near, proxy.Established) // a fault shows in the next read
	near = &tunnel{Conn: near, reader: buffered.Reader, host: hostAddress(in.URL.Host)}
	if far != nil {
		defer context.AfterFunc(in.Context(), func() { _ = far.Close() })()
		splice(near, far)
		return
	}
	secure := r.authority.Server(near, in.URL.Hostname())
	if err := secure.HandshakeContext(in.Context()); err != nil {
		r.note(func(n *notices) { n.distrusted[in.URL.Hostname()] = true })
		_ = near.Close()
		return
	}
	opened.add(secure)
}

// passPlain is for a client, such as axios, that hands an https request to its proxy in the clear.
func (r *Recorder) passPlain(w http.ResponseWriter, in *http.Request) {
	if proxy.IsProvider(in.URL.Hostname(), r.Hosts) {
		r.pass(w, in, in.URL)
		return
	}
	r.note(func(n *notices) { n.unread[in.URL.Hostname()] = true })
	r.reverseProxy(in.URL).ServeHTTP(w, in)
}

// dial connects to a host, through the user's own proxy if there is one.
func dial(ctx context.Context, host string) (net.Conn, error) {
	dialer := &net.Dialer{Timeout: time.Minute}
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Scheme: "https", Host: host}, Header: http.Header{}}
	via, err := http.ProxyFromEnvironment(request)
	if via == nil || err != nil {
		return dialer.DialContext(ctx, "tcp", host)
	}
	var conn net.Conn
	if via.Scheme == "https" {
		conn, err = (&tls.Dialer{NetDialer: dialer}).DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "443")))
	} else {
		conn, err = dialer.DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "80")))
	}
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if password, _ := via.User.Password(); via.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	_ = request.Write(conn) // a fault shows in the next read
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // its body is the tunnel
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("your proxy answered %s", response.Status)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &tunnel{Conn: conn, reader: reader}, nil
}

// splice copies each way until both have ended, and closes the near end.
func splice(near, far net.Conn) {
	var both sync.WaitGroup
	for _, way := range [][2]net.Conn{{near, far}, {far, near}} {
		both.Go(func() {
			_, _ = io.Copy(way[0], way[1]) // either end may leave
			closeWrite(way[0])
		})
	}
	both.Wait()
	_ = near.Close()
}

func closeWrite(conn net.Conn) {
	if t, ok := conn.(*tunnel); ok {
		conn = t.Conn
	}
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite() // it fails only if the other end has left
	}
}

// A tunnel is a connection after its CONNECT. Its local address is the host that was asked for, which is how a handler learns that.
type tunnel struct {
	net.Conn
	reader io.Reader // which may have read ahead
	host   hostAddress
}

func (t *tunnel) Read(into []byte) (int, error) { return t.reader.Read(into) }
func (t *tunnel) LocalAddr() net.Addr           { return t.host }

type hostAddress string

func (hostAddress) Network() string  { return "tcp" }
func (h hostAddress) String() string { return string(h) }

// A connectionQueue hands the tunnels that were opened to a server, as a listener would.
type connectionQueue struct {
	net.Listener // for its address
	connections  chan net.Conn
	closed       chan struct{}
	closeOnce    sync.Once
}

func (q *connectionQueue) add(conn net.Conn) {
	select {
	case q.connections <- conn:
	case <-q.closed:
		_ = conn.Close()
	}
}

func (q *connectionQueue) Accept() (net.Conn, error) {
	select {
	case conn := <-q.connections:
		return conn, nil
	case <-q.closed:
		return nil, net.ErrClosed
	}
}

func (q *connectionQueue) Close() error {
	q.closeOnce.Do(func() { close(q.closed) })
	return nil
}
