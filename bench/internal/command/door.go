package command

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/flowbench/flowbench/bench/internal/proxy"
	"github.com/flowbench/flowbench/bench/internal/samples"
	"github.com/flowbench/flowbench/fixtures/provider"
)

// Each arrival has a door: a port of its own, which tells whose a call is. The door is the SDKs' base URL, and the proxy
// for a fixed https address. A client that knows of neither comes to it too, as the clock leads the providers' names there.

// prepareDoors makes the environment that all commands share. The folder is for the certificate's files.
func (r *run) prepareDoors(folder string) (err error) {
	if r.authority, err = proxy.NewAuthority(); err != nil {
		return err
	}
	trust, err := r.authority.TrustIn(folder, len(r.Allow) > 0)
	if err != nil {
		return err
	}
	r.env = slices.DeleteFunc(slices.Concat(os.Environ(), trust), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(withheld, strings.ToUpper(name))
	})
	user := proxy.ReadEnvironment()
	keys := append(samples.KeyVariables(), "GOOGLE_GENERATIVE_AI_API_KEY") // which is Vercel's name for Gemini's
	for name, value := range user {
		if samples.IsKey(name, value) {
			keys = append(keys, name)
		}
	}
	for _, name := range slices.Sorted(slices.Values(keys)) {
		r.env = append(r.env, name+"="+samples.DummyKey)
	}
	for _, vendor := range proxy.Vendors {
		address, _ := vendor.Address(user)
		if base, err := url.Parse(address); err == nil && base.Hostname() != "" {
			r.hosts = append(r.hosts, base.Hostname())
		}
	}
	return nil
}

// makeFolder returns a temporary one, which goes even if this process is killed: a shell removes it when its input ends.
// Any user may read it, as a service may run as another.
func makeFolder() (path string, remove func(), err error) {
	if path, err = os.MkdirTemp("", "flowbench-run-"); err != nil {
		return "", nil, err
	}
	remover := exec.Command("/bin/sh", "-c", `read -r nothing; exec /bin/rm -rf -- "$0"`, path)
	remover.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := remover.StdinPipe()
	if err := cmp.Or(err, os.Chmod(path, 0o755), remover.Start()); err != nil {
		return "", nil, errors.Join(err, os.Remove(path))
	}
	return path, func() {
		_ = input.Close()
		_ = remover.Wait() // at worst a public certificate stays
	}, nil
}

// withheld are the variables that the command does not get: the user's proxies, and those that are meant for flowbench.
var withheld = []string{
	"HTTP_PROXY", "ALL_PROXY", "FLOWBENCH_ARRIVAL",
	samples.PairedVariable, samples.ReadLoadVariable, samples.WriteLoadVariable, samples.OwnRecordingsVariable,
	samples.StoryVariable, samples.StoryWorkflowVariable,
}

// merge returns each variable once, with its last value.
func merge(lists ...[]string) (env []string) {
	seen := map[string]bool{}
	for _, variable := range slices.Backward(slices.Concat(lists...)) {
		if name, _, _ := strings.Cut(variable, "="); !seen[name] {
			seen[name] = true
			env = append(env, variable)
		}
	}
	return env
}

func (r *run) isProvider(host string) bool { return proxy.IsProvider(host, r.hosts) }

// openDoor returns the door, and the variables that lead to it.
func (r *run) openDoor(arrival int) (net.Listener, []string, error) {
	listener, err := r.tree.Listen()
	if err != nil {
		return nil, nil, err
	}
	own := listener.Addr().String()
	server := &http.Server{ErrorLog: proxy.SilentLog, Handler: http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) { r.answer(w, in, arrival, own) })}
	r.servers = append(r.servers, server)
	go func() { _ = server.Serve(door{listener, r}) }() // it ends when it is closed

	var direct []string
	for _, address := range r.Allow {
		if host, _, err := net.SplitHostPort(address); err == nil {
			direct = append(direct, host)
		}
	}
	env := proxy.Env("http://"+own, direct...)
	if r.RealTime { // nothing else stops a plain request then
		env = append(env, "HTTP_PROXY=http://"+own, "http_proxy=http://"+own)
	}
	for _, vendor := range proxy.Vendors {
		usual, _ := url.Parse(vendor.Usual) // it is valid
		for _, name := range vendor.Variables {
			env = append(env, name+"=http://"+own+usual.Path)
		}
	}
	return listener, env, nil
}

func (r *run) closeDoors() {
	for _, server := range r.servers {
		_ = server.Close() // it can only fail to close its listener twice
	}
}

func (r *run) answer(w http.ResponseWriter, in *http.Request, arrival int, own string) {
	isProxied := in.URL.Host != ""
	in.URL.Host = in.Host
	switch {
	case isProxied && in.Host != own && !r.isProvider(in.URL.Hostname()):
		r.refuse(in.Host)
		http.Error(w, refusal, http.StatusForbidden)
		return
	case proxy.IsTelemetry(in.URL.Path):
		w.WriteHeader(http.StatusNoContent)
		return
	}
	r.events.Add(1)
	r.calls.Add(1)
	r.coarsen(0)
	r.calling.Add(1)
	defer r.calling.Add(-1)
	r.provider.ServeHTTP(w, in.WithContext(provider.WithArrival(in.Context(), r.attribute(arrival))))
}

// attribute gives a service's call to the workflow that is under way, if there is just one.
func (r *run) attribute(arrival int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if arrival == ofService && len(r.underWay) == 1 {
		for only := range r.underWay {
			return only
		}
	}
	return arrival
}

const refusal = "flowbench: a program's run cannot reach the network"

func (r *run) refuse(address string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refused[address]++
}

// A door is a listener whose connections may begin with a request for a tunnel, or with TLS, or with both.
type door struct {
	net.Listener
	run *run
}

func (d door) Accept() (net.Conn, error) {
	conn, err := d.Listener.Accept()
	return &visitor{Conn: conn, run: d.run}, err
}

// A visitor is such a connection. Its first read takes those layers off, and leaves plain HTTP.
type visitor struct {
	net.Conn
	run     *run
	greeted sync.Once
	plain   io.ReadWriter
	err     error
}

func (v *visitor) Read(into []byte) (int, error) {
	v.greeted.Do(func() { v.plain, v.err = v.greet() })
	if v.err != nil {
		return 0, v.err
	}
	return v.plain.Read(into)
}

func (v *visitor) Write(data []byte) (int, error) {
	if v.plain == nil {
		return 0, net.ErrClosed
	}
	return v.plain.Write(data)
}

// A peeked is a connection whose reader has read ahead.
type peeked struct {
	net.Conn
	reader *bufio.Reader
}

func (p peeked) Read(into []byte) (int, error) { return p.reader.Read(into) }

func (v *visitor) greet() (io.ReadWriter, error) {
	const tlsHandshake = 0x16
	conn := peeked{v.Conn, bufio.NewReader(v.Conn)}
	host := ""
	if start, _ := conn.reader.Peek(len(http.MethodConnect)); string(start) == http.MethodConnect {
		request, err := http.ReadRequest(conn.reader)
		if err != nil {
			return nil, err
		}
		if host = request.URL.Hostname(); !v.run.isProvider(host) && request.Host != v.LocalAddr().String() {
			v.run.refuse(request.Host)
			_, _ = io.WriteString(conn, "HTTP/1.1 403 "+refusal+"\r\nContent-Length: 0\r\n\r\n") // the client may have gone
			return nil, io.EOF
		}
		_, _ = io.WriteString(conn, proxy.Established) // a fault shows in the next read
	}
	if start, _ := conn.reader.Peek(1); len(start) == 0 || start[0] != tlsHandshake {
		return conn, nil
	}
	secure := v.run.authority.Server(conn, host)
	if err := secure.Handshake(); err != nil {
		v.run.refuse(cmp.Or(host, secure.ConnectionState().ServerName) + " (it does not trust the stand-in's certificate, which is in SSL_CERT_FILE)")
		return nil, io.EOF
	}
	return secure, nil
}
