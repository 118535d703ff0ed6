// Package server puts a handler on a socket for "flowbench serve". It chooses the
// address, bounds what a client may send, and stops when it is told to.
package cli

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"
)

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

// Serve answers requests until ctx ends, and then breaks off the replies that are
// under way. When it returns, the listener is closed and every handler has returned.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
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
