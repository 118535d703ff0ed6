package sandbox

import (
	"context"
	"net"
	"strings"
	"sync"
	"time"
)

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
