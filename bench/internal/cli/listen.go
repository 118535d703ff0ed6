package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const loopback = "127.0.0.1"

// defaultAddress is any free port that only this machine can reach.
const defaultAddress = loopback + ":0"

// listen listens on HOST:PORT, :PORT or PORT. With no host it takes loopback,
// where package net would take every interface.
func listen(address string) (*net.TCPListener, error) {
	local, err := resolveAddress(address)
	if err != nil {
		return nil, err
	}
	network := "tcp"
	if local.IP.To4() != nil {
		network = "tcp4" // or 0.0.0.0 would open IPv6 too
	}
	listener, err := net.ListenTCP(network, local)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s is in use; stop what listens there, or use port 0 for any free one", local)
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return nil, fmt.Errorf("%s is not an address of this machine; give only a port, for %s", local.IP, loopback)
	case errors.Is(err, syscall.EACCES):
		return nil, fmt.Errorf("you may not listen on %s; use a port above 1023", local)
	}
	return listener, err
}

func resolveAddress(address string) (*net.TCPAddr, error) {
	full := address
	if !strings.Contains(full, ":") {
		full = ":" + full
	}
	host, port, splitErr := net.SplitHostPort(full)
	_, portErr := strconv.ParseUint(port, 10, 16)
	if splitErr != nil || portErr != nil {
		return nil, fmt.Errorf("cannot listen on %q; give PORT or HOST:PORT, as in 8080 or %s:8080, with a port up to 65535", address, loopback)
	}
	if host == "" {
		host = loopback
	}
	local, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w; give an IP address, or only a port", address, err)
	}
	return local, nil
}

// urlOf returns where a client on this machine finds a listener's address.
func urlOf(address net.Addr) string {
	if tcp, ok := address.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return "http://" + net.JoinHostPort(loopback, strconv.Itoa(tcp.Port))
	}
	return "http://" + address.String()
}

// isExposed reports whether other machines may be able to reach the address.
func isExposed(address net.Addr) bool {
	tcp, ok := address.(*net.TCPAddr)
	return !ok || !tcp.IP.IsLoopback()
}

// The limits on a request. The size of its body is left to the provider, which
// refuses it in the API's own shape. A reply has no limit: it lasts as long as the
// scenario says, and one that stalls lasts until the client leaves.
const (
	maxHeaderBytes = 64 << 10
	headerTimeout  = 10 * time.Second
	requestTimeout = time.Minute

	// Clients drop an idle connection after 90 s at most. Outlasting them keeps
	// a request from racing the server's close, which would look like a fault.
	idleTimeout = 2 * time.Minute
)

// serveHTTP answers requests until ctx ends, and then breaks off the replies that are
// under way. When it returns, the listener is closed and every handler has returned.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	// Handlers are cancelled only after their connections are closed. One that
	// returned sooner would end its reply properly, and half would pass for whole.
	handlers, cancelHandlers := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelHandlers()

	var connections sync.WaitGroup
	server := &http.Server{
		Handler:           handler,
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		IdleTimeout:       idleTimeout,
		BaseContext:       func(net.Listener) context.Context { return handlers },
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				connections.Add(1)
			case http.StateClosed, http.StateHijacked:
				connections.Done()
			}
		},
	}

	stop := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stop()
	err := server.Serve(listener)
	_ = server.Close() // it can only fail to close the listener, which Serve has closed
	cancelHandlers()
	connections.Wait()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}
