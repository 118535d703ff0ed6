//go:build linux && amd64

package clock

import (
	"encoding/binary"
	"net/netip"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// The tree has a name server of its own, to which every connection to port 53 is led. So no lookup gets out,
// and a host that is refused is known by its name.
const namePort = 53

func (t *tracer) serveNames() error {
	fd, err := bindLoopback(unix.SOCK_DGRAM)
	if err != nil {
		return err
	}
	t.nameServer = localAddress(fd).AddrPort
	return t.watchFile(fd, func() {
		if n, from, err := unix.Recvfrom(fd, t.buffer, 0); err == nil {
			_ = unix.Sendto(fd, t.answerQuery(t.buffer[:n]), 0, from) // the asker may have gone
		}
	})
}

// answerQuery takes a message with one question, as RFC 1035 has it. Anything else gets an empty answer.
func (t *tracer) answerQuery(query []byte) []byte {
	const headerSize, typeA, typeAAAA, noSuchName = 12, 1, 28, 3
	var labels []string
	at := headerSize
	for ; at < len(query) && query[at] != 0; at += 1 + int(query[at]) {
		labels = append(labels, string(query[at+1:min(len(query), at+1+int(query[at]))]))
	}
	end := at + 5 // past the name's last byte, its type and its class
	if end > len(query) {
		return nil
	}
	name, kind := strings.ToLower(strings.Join(labels, ".")), binary.BigEndian.Uint16(query[at+1:])

	// The ID, the flags of an answer with recursion, and one question.
	answer := append([]byte{query[0], query[1], 0x81, 0x80, 0, 1, 0, 0, 0, 0, 0, 0}, query[headerSize:end]...)
	ips := t.lookUp(name)
	if ips == nil {
		answer[3] |= noSuchName
		if kind == typeA && !t.isSearchFor(name) {
			t.refusedNames[name]++
		}
	}
	for _, ip := range ips {
		if ip.Is4() && kind == typeA || ip.Is6() && kind == typeAAAA {
			answer[7]++
			// A pointer to the question's name, the type, the class, no time to live, and the address.
			answer = append(answer, 0xc0, headerSize, 0, byte(kind), 0, 1, 0, 0, 0, 0, 0, byte(ip.BitLen()/8))
			answer = append(answer, ip.AsSlice()...)
		}
	}
	return answer
}

func (t *tracer) lookUp(name string) []netip.Addr {
	hostname, _ := os.Hostname()
	switch {
	case t.options.Serves != nil && t.options.Serves(name):
		return []netip.Addr{door}
	case strings.EqualFold(name, hostname), strings.HasSuffix("."+name, ".localhost"):
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}
	}
	return t.hosts[name]
}

// isSearchFor reports whether a name is one that was refused, with a search domain added.
func (t *tracer) isSearchFor(name string) bool {
	for refused := range t.refusedNames {
		if strings.HasPrefix(name, refused+".") {
			return true
		}
	}
	return false
}
