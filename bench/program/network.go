package program

import (
	"net"
	"net/http/httptrace"
	"sync"

	"github.com/flowbench/flowbench/bench/program/internal/bubble"
)

// A network notes the real requests that a program makes with its run's context.
type network struct {
	mu          sync.Mutex
	first       *dial
	connections []net.Conn
	closed      bool
}

// A dial is such a request. The goroutines of its connection have none of the program's lines.
type dial struct{ host, line string }

func (n *network) trace() *httptrace.ClientTrace {
	return &httptrace.ClientTrace{GetConn: n.dialing, GotConn: n.connected}
}

func (n *network) dialing(host string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.first == nil {
		n.first = &dial{host: host, line: bubble.Self().Line}
	}
}

func (n *network) connected(info httptrace.GotConnInfo) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case info.Reused: // it is noted already, or is not the run's
	case n.closed:
		_ = info.Conn.Close() // the request then reports that
	default:
		n.connections = append(n.connections, info.Conn)
	}
}

// firstDial returns nil if the program has stayed off the network.
func (n *network) firstDial() *dial {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.first
}

// close ends the run's connections, later ones too, and reports whether there were any.
func (n *network) close() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
	for _, connection := range n.connections {
		_ = connection.Close() // it may be closed already
	}
	return len(n.connections) > 0
}
