// Package sandbox keeps a program's run from reaching anything but the simulated provider.
//
// While a run is inside, the process's default transport leads to the provider, and its keys are
// dummies. A program with a transport of its own can look up no name and, on Linux, open no
// connection. Each attempt is noted, so that the run's figures can say what they leave out.
package sandbox

import (
	"errors"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/flowbench/flowbench/bench/internal/bubble"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// A Sandbox is that of one run. The state that it changes is the whole process's, so runs take turns.
type Sandbox struct {
	provider http.RoundTripper
	// allowsLocal lets the program use this machine's services. That is for real time, in which waiting for them counts.
	allowsLocal atomic.Bool
	// local carries such requests, if they were given to the default transport.
	local    http.RoundTripper
	children childMark
	restore  []func()

	mu      sync.Mutex
	escapes outcome.Escapes
	pipes   map[net.Conn]bool // nil once they are closed
}

var (
	turn    sync.Mutex
	current atomic.Pointer[Sandbox]
)

var errBlocked = errors.New("flowbench: a program's run cannot reach the network")

// New returns a sandbox whose default transport is the provider.
func New(provider http.RoundTripper, allowsLocal bool) *Sandbox {
	s := &Sandbox{provider: provider, pipes: map[net.Conn]bool{}}
	s.allowsLocal.Store(allowsLocal)
	return s
}

// Enter starts a run's time in the sandbox. It must be called outside any bubble of virtual time.
func (s *Sandbox) Enter() {
	turn.Lock()
	s.children = markChildren()
	prepareResolver()
	s.replaceKeys()
	s.replaceTransport()
	swap(s, &net.DefaultResolver, blockingResolver)
	s.escapes.Unwatched = !watchConnections()
	outer := current.Swap(s)
	s.restore = append(s.restore, func() { current.Store(outer) })
}

// Leave ends the run's time, and gives the process its keys and its network back.
//
// If the run has goroutines left, that would let them make real calls. The process then stays in
// the sandbox, but for this machine's own services, which later benchmarks may need.
func (s *Sandbox) Leave(goroutinesLeft bool) outcome.Escapes {
	defer turn.Unlock()
	s.allowsLocal.Store(true)
	if !goroutinesLeft {
		for _, undo := range slices.Backward(s.restore) {
			undo()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.escapes.Children = s.children.anySince()
	return s.escapes
}

// swap sets a variable until the run is over.
func swap[T any](s *Sandbox, variable *T, value T) {
	old := *variable
	*variable = value
	s.restore = append(s.restore, func() { *variable = old })
}

func (s *Sandbox) replaceKeys() {
	for _, name := range samples.KeyVariables() {
		old, wasSet := os.LookupEnv(name)
		_ = os.Setenv(name, samples.DummyKey) // only an invalid name fails
		s.restore = append(s.restore, func() {
			if wasSet {
				_ = os.Setenv(name, old)
			} else {
				_ = os.Unsetenv(name)
			}
		})
	}
}

// Block notes an attempt to reach a host, and returns the error that stops it.
func (s *Sandbox) Block(host string) error {
	s.permits(host, false)
	return errBlocked
}

// permits decides on a connection, and notes it. The address is a host and a port, or a path.
func (s *Sandbox) permits(address string, isLocal bool) bool {
	allowed := isLocal && s.allowsLocal.Load()
	s.mu.Lock()
	defer s.mu.Unlock()
	attempts := &s.escapes.Blocked
	if allowed {
		attempts = &s.escapes.Allowed
	}
	if attempts.Count == 0 {
		attempts.Address = address
		attempts.Line = bubble.DialingLine()
	}
	attempts.Count++
	return allowed
}

func isLocalHost(host string) bool {
	address, _ := netip.ParseAddr(host) // a name gives the zero address, which is neither
	return host == "localhost" || address.Unmap().IsLoopback() || address.IsUnspecified()
}
