// Package record runs a command, passes its calls on to the real providers, and keeps them as a recording.
//
// The command reaches the recorder in two ways. The SDKs' variables for a base URL lead to a
// listener each. A fixed https address goes through HTTPS_PROXY, which proxy.go serves with a
// certificate from package proxy. Either way pass.go sends the request on and keeps a copy, from which
// secrets.go removes the keys.
package record

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/flowbench/flowbench/bench/internal/proxy"
	"github.com/flowbench/flowbench/fixtures/recording"
)

// Options say where calls go.
type Options struct {
	// Upstream, if set, gets all of them in place of the providers.
	Upstream *url.URL
	// Hosts are providers' beside the usual ones. Each stands for its subdomains too.
	Hosts []string
}

// A Recorder is the listeners that a command is pointed at.
type Recorder struct {
	Options
	// Env is what to add to the command's environment.
	Env []string

	transport *http.Transport
	authority *proxy.Authority
	folder    string // of the certificate's files
	servers   []*http.Server
	// stop breaks off all that is under way, and working counts that.
	stop    context.CancelFunc
	working sync.WaitGroup

	mu        sync.Mutex
	isClosed  bool
	exchanges []*recording.Exchange // in the order of their starts
	secrets   secrets
	notices   notices
}

// notices are the requests that are not in the recording.
type notices struct {
	// unread and distrusted are hosts: those that were only tunnelled to, and those whose certificate the command refused.
	unread, distrusted map[string]bool
	// other counts a provider's requests that are no calls, and mayCost those of them that could be billed.
	other, mayCost int
	// unreachable is the first error in reaching a provider.
	unreachable error
}

// Start listens on loopback. The recorder must be closed.
func Start(o Options) (_ *Recorder, err error) {
	ctx, stop := context.WithCancel(context.Background())
	env := proxy.ReadEnvironment()
	r := &Recorder{
		Options: o, stop: stop, secrets: secretsIn(env), notices: notices{unread: map[string]bool{}, distrusted: map[string]bool{}},
		// The transport adds no compression of its own, so the command gets the bytes that the provider sent.
		transport: &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, DisableCompression: true, MaxIdleConnsPerHost: 256},
	}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	r.Hosts = slices.Clone(o.Hosts)
	for _, v := range proxy.Vendors {
		if err := r.standIn(ctx, v, env); err != nil {
			return nil, err
		}
	}
	return r, r.startProxy(ctx)
}

// standIn points a vendor's variables at a listener, which passes on to where they pointed.
func (r *Recorder) standIn(ctx context.Context, v proxy.Vendor, env proxy.Environment) error {
	address, name := v.Address(env)
	base, err := ParseURL(address)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	r.Hosts = append(r.Hosts, base.Hostname())
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return err
	}
	r.serve(ctx, listener, func(w http.ResponseWriter, in *http.Request) { r.pass(w, in, base) })
	own := url.URL{Scheme: "http", Host: listener.Addr().String(), Path: base.Path, RawQuery: base.RawQuery}
	for _, variable := range v.Variables {
		r.Env = append(r.Env, variable+"="+own.String())
	}
	return nil
}

// ParseURL reads the address of a provider. Its error does not quote it, as it may hold a key.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("it is no http or https address; write one such as http://127.0.0.1:8080")
	}
	return u, nil
}

func (r *Recorder) serve(ctx context.Context, listener net.Listener, handle http.HandlerFunc) {
	server := &http.Server{
		BaseContext: func(net.Listener) context.Context { return ctx },
		ErrorLog:    proxy.SilentLog,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
			if r.beginWork() {
				defer r.working.Done()
				handle(w, in)
			}
		}),
	}
	r.servers = append(r.servers, server)
	r.working.Go(func() { _ = server.Serve(listener) }) // it ends when it is closed
}

func (r *Recorder) beginWork() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.isClosed {
		r.working.Add(1)
	}
	return !r.isClosed
}

// note changes the notices.
func (r *Recorder) note(change func(*notices)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.notices)
}

// Close breaks off the calls that are under way, and removes the certificate's files.
func (r *Recorder) Close() {
	r.mu.Lock()
	r.isClosed = true
	r.mu.Unlock()
	for _, server := range r.servers {
		_ = server.Close() // it can only fail to close its listener twice
	}
	r.stop()
	r.working.Wait()
	r.transport.CloseIdleConnections()
	if r.folder != "" {
		_ = os.RemoveAll(r.folder) // at worst a public certificate stays
	}
}
