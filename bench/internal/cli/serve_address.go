package cli

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"syscall"
)

const loopback = "127.0.0.1"

// DefaultAddress is any free port that only this machine can reach.
const DefaultAddress = loopback + ":0"

// Listen listens on HOST:PORT, :PORT or PORT. With no host it takes loopback,
// where package net would take every interface.
func Listen(address string) (*net.TCPListener, error) {
	local, err := resolve(address)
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

func resolve(address string) (*net.TCPAddr, error) {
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

// URL returns where a client on this machine finds a listener's address.
func URL(address net.Addr) string {
	if tcp, ok := address.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return "http://" + net.JoinHostPort(loopback, strconv.Itoa(tcp.Port))
	}
	return "http://" + address.String()
}

// Exposed reports whether other machines may be able to reach the address.
func Exposed(address net.Addr) bool {
	tcp, ok := address.(*net.TCPAddr)
	return !ok || !tcp.IP.IsLoopback()
}
