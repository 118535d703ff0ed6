//go:build linux && amd64

package clock

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A network keeps the processes from reaching anything but each other, the tree's listeners, and what is allowed.
// It guards against accidents. It is no barrier to a program that sets out to pass it.
type network struct {
	// served has what the tree listens on. allowed has the rest that it may reach, each with the user's name for it.
	served  map[address]bool
	allowed map[address]string
	// hosts has the IP addresses of the allowed names, and own those of this machine.
	hosts map[string][]netip.Addr
	own   map[netip.Addr]bool

	nameServer netip.AddrPort
	// refusedAddresses and refusedNames count attempts, and reached those that were allowed.
	refusedAddresses      map[address]int
	refusedNames, reached map[string]int

	// outside is an epoll instance that is never waited on. It lists the allowed connections, and the kernel
	// takes each off the list when it is closed.
	outside int
	// While there is one, the clock isPaced. pacedTil is the real time that it has come to.
	isPaced  bool
	paced    time.Duration
	pacedTil time.Time
}

// An address is where a socket connects or sends.
type address struct {
	netip.AddrPort
	isDatagram bool
	path       string // of a Unix socket; or the family of one that is neither
}

func (a address) String() string { return cmp.Or(a.path, a.AddrPort.String()) }

// door is the IP address of the names that [Options.Serves] takes. It is on loopback, so nothing that slips through can leave.
var door = netip.AddrFrom4([4]byte{127, 70, 66, 1})

func (t *tracer) openNetwork() (err error) {
	t.network = network{
		served: map[address]bool{}, allowed: map[address]string{}, hosts: map[string][]netip.Addr{}, own: map[netip.Addr]bool{},
		refusedAddresses: map[address]int{}, refusedNames: map[string]int{}, reached: map[string]int{},
	}
	interfaces, _ := net.InterfaceAddrs() // without them, only loopback is this machine
	for _, a := range interfaces {
		prefix, _ := netip.ParsePrefix(a.String())
		t.own[prefix.Addr()] = true
	}
	for _, name := range t.options.Allow {
		if err := t.allow(name); err != nil {
			return fmt.Errorf("%q cannot be allowed: %w", name, err)
		}
	}
	if t.outside, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return err
	}
	t.handlers[t.outside] = nil // so that it is closed with the rest
	return t.serveNames()
}

func (t *tracer) allow(name string) error {
	if filepath.IsAbs(name) {
		t.allowed[address{path: resolvePath(name)}] = name
		return nil
	}
	host, portText, err := net.SplitHostPort(name)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return errors.New("write HOST:PORT, or the absolute path of a Unix socket")
	}
	ips, err := net.LookupIP(host)
	for _, bytes := range ips {
		ip, _ := netip.AddrFromSlice(bytes)
		t.hosts[strings.ToLower(host)] = append(t.hosts[strings.ToLower(host)], ip.Unmap())
		for _, isDatagram := range []bool{false, true} {
			t.allowed[address{AddrPort: netip.AddrPortFrom(ip.Unmap(), uint16(port)), isDatagram: isDatagram}] = name
		}
	}
	return err
}

// resolvePath follows the links in a path, whose last part need not be there yet.
func resolvePath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	folder, err := filepath.EvalSymlinks(filepath.Dir(path))
	if err != nil {
		return path
	}
	return filepath.Join(folder, filepath.Base(path))
}

// loadAddress reads a sockaddr. It returns false for one that leads to no other program, such as netlink's.
func loadAddress(p *process, fd int, pointer uint64, size int32) (a address, ok bool) {
	raw := make([]byte, unix.SizeofSockaddrAny)
	n, _ := unix.Pread(p.memory, raw[:max(0, min(int(size), len(raw)))], int64(pointer))
	if n <= 2 {
		return a, false
	}
	port := binary.BigEndian.Uint16(raw[2:])
	switch family := binary.NativeEndian.Uint16(raw); {
	case family == unix.AF_UNSPEC, family == unix.AF_NETLINK, family == unix.AF_ALG:
		return a, false
	case family == unix.AF_INET:
		return ipAddress(fd, netip.AddrFrom4([4]byte(raw[4:])), port), true
	case family == unix.AF_INET6:
		return ipAddress(fd, netip.AddrFrom16([16]byte(raw[8:])).Unmap(), port), true
	case family != unix.AF_UNIX:
		a.path = fmt.Sprintf("address family %d", family)
	case raw[2] == 0: // an abstract name
		a.path = "@" + strings.TrimRight(string(raw[3:n]), "\x00")
	default:
		path, _, _ := bytes.Cut(raw[2:n], []byte{0})
		if a.path = string(path); !filepath.IsAbs(a.path) {
			a.path = filepath.Join(resolvePath(fmt.Sprintf("/proc/%d/cwd", p.id)), a.path)
		}
		a.path = resolvePath(a.path)
	}
	return a, true
}

func ipAddress(fd int, ip netip.Addr, port uint16) address {
	kind, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE)
	return address{AddrPort: netip.AddrPortFrom(ip, port), isDatagram: kind != unix.SOCK_STREAM}
}

// localAddress returns the one that a socket is bound to, if that is an IP address.
func localAddress(fd int) (a address) {
	switch name, _ := unix.Getsockname(fd); name := name.(type) {
	case *unix.SockaddrInet4:
		return ipAddress(fd, netip.AddrFrom4(name.Addr), uint16(name.Port))
	case *unix.SockaddrInet6:
		return ipAddress(fd, netip.AddrFrom16(name.Addr).Unmap(), uint16(name.Port))
	}
	return a
}

// sockaddrFor returns an address in the form that the socket takes.
func sockaddrFor(fd int, a netip.AddrPort) unix.Sockaddr {
	if family, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_DOMAIN); family == unix.AF_INET && a.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
	}
	return &unix.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port())}
}

// serve notes the IP address that a socket is bound to.
func (t *tracer) serve(fd int) {
	a := localAddress(fd)
	t.served[a] = true
	if onlyV6, err := unix.GetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY); err == nil && onlyV6 == 0 && a.Addr().IsUnspecified() {
		t.served[a.at(netip.IPv4Unspecified())] = true
	}
}

// at returns the same port at another IP address.
func (a address) at(ip netip.Addr) address {
	a.AddrPort = netip.AddrPortFrom(ip, a.Port())
	return a
}

func (t *tracer) isLocal(a address) bool {
	return a.Addr().IsLoopback() || a.Addr().IsUnspecified() || t.own[a.Addr()]
}

func (t *tracer) isServed(a address) bool {
	everywhere, loopback := netip.IPv6Unspecified(), netip.IPv6Loopback()
	if a.Addr().Is4() {
		everywhere, loopback = netip.IPv4Unspecified(), netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return t.served[a] || t.isLocal(a) && t.served[a.at(everywhere)] || a.Addr().IsUnspecified() && t.served[a.at(loopback)]
}

func (t *tracer) bind(c *call) {
	t.borrow(c.process, c.int(0), func(fd int) {
		switch a, ok := loadAddress(c.process, fd, *c.arg(1), c.int(2)); {
		case ok && a.path != "":
			c.thread.onReturn = func(c *call) { t.served[a] = t.served[a] || c.errno() == 0 }
		case ok && a.isDatagram: // its port may not be known before
			c.thread.onReturn = func(c *call) { t.borrow(c.process, c.int(0), t.serve) }
		}
	})
}

// listen gives the socket the longest queue. A connection that finds it full would wait for a second of real time.
func (t *tracer) listen(c *call) {
	t.activity.Changes++
	t.activity.Listening = true
	t.borrow(c.process, c.int(0), func(fd int) {
		if !localAddress(fd).IsValid() { // a Unix socket notes who listens on it, so the process has to
			return
		}
		err := unix.Listen(fd, unix.SOMAXCONN)
		if c.fail(err); err == nil {
			_ = sendAtOnce(fd) // accepted sockets inherit that
			t.serve(fd)
		}
	})
}

func (t *tracer) connect(c *call) {
	t.borrow(c.process, c.int(0), func(fd int) {
		a, ok := loadAddress(c.process, fd, *c.arg(1), c.int(2))
		_ = sendAtOnce(fd) // it fails for all but TCP
		switch listener := c.process.family.door; {
		case !ok:
		case a.Addr() == door && !a.isDatagram && listener != nil:
			c.fail(unix.Connect(fd, sockaddrFor(fd, listener.address.AddrPort())))
		case a.isDatagram && a.Port() == namePort && !t.isServed(a):
			c.fail(unix.Connect(fd, sockaddrFor(fd, t.nameServer)))
		default:
			t.admit(c, fd, a)
		}
	})
}

func (t *tracer) sendto(c *call) { t.checkSend(c, *c.arg(4), c.int(5)) }

// sendmsg is for sendmmsg too, whose messages are 64 bytes apart. Each begins with its address, if it has one.
func (t *tracer) sendmsg(c *call) {
	count := uint64(1)
	if *c.number() == unix.SYS_SENDMMSG {
		const mostMessages = 1024
		count = min(uint64(uint32(c.int(2))), mostMessages)
	}
	for i := range count {
		if header, _ := load[[2]uint64](c.process, *c.arg(1)+64*i); header[0] != 0 {
			t.checkSend(c, header[0], int32(header[1]))
		}
	}
}

func (t *tracer) checkSend(c *call, pointer uint64, size int32) {
	t.borrow(c.process, c.int(0), func(fd int) {
		if a, ok := loadAddress(c.process, fd, pointer, size); ok {
			t.admit(c, fd, a)
		}
	})
}

// admit lets a call reach an address, or refuses it.
func (t *tracer) admit(c *call, fd int, a address) {
	switch name, isAllowed := t.allowed[a]; {
	case t.isServed(a):
		if a.isDatagram { // so that the answer can come back
			_ = unix.Bind(fd, sockaddrFor(fd, netip.AddrPortFrom(netip.IPv4Unspecified(), 0))) // it may be bound already
			t.serve(fd)
		}
	case isAllowed:
		t.reached[name]++
		if !t.isPaced {
			t.isPaced, t.pacedTil = true, time.Now()
		}
		_ = unix.EpollCtl(t.outside, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{}) // it may be listed already
	default:
		t.refusedAddresses[a]++
		c.fail(unix.ECONNREFUSED)
	}
}

// pace lets as much real time pass as the clock is about to jump, so that what is outside the tree can keep up.
func (t *tracer) pace(jump time.Duration) {
	t.paced += jump
	t.pacedTil = t.pacedTil.Add(jump)
	time.Sleep(time.Until(t.pacedTil))
	t.isPaced = bytes.Contains(fdinfo(t.outside), []byte("tfd:"))
}

// systemSockets are those that the C library tries by itself, and does without.
var systemSockets = []string{"/run/nscd/", "/run/systemd/", "/var/run/nscd/", "/dev/log"}

// refused counts the attempts that would have reached something outside the tree. That leaves out those to one of
// its own services, which came before that listened, or by the other version of IP.
func (t *tracer) refused() map[string]int {
	ownPorts := map[uint16]bool{0: true}
	for a := range t.served {
		ownPorts[a.Port()] = ownPorts[a.Port()] || !a.isDatagram
	}
	refused := maps.Clone(t.refusedNames)
	for a, count := range t.refusedAddresses {
		isSystems := slices.ContainsFunc(systemSockets, func(prefix string) bool { return strings.HasPrefix(a.path, prefix) })
		isOwn := t.isServed(a) || t.isLocal(a) && ownPorts[a.Port()]
		if !isOwn && !isSystems {
			refused[a.String()] += count
		}
	}
	return refused
}
