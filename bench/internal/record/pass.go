package record

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/flowbench/flowbench/bench/internal/proxy"
	"github.com/flowbench/flowbench/fixtures/recording"
)

// pass sends a request on to the provider at that address, and each byte of the answer back as it comes. If it is a call, it keeps both.
func (r *Recorder) pass(w http.ResponseWriter, in *http.Request, provider *url.URL) {
	x := &recording.Exchange{Method: in.Method, Started: time.Now(), Status: http.StatusBadGateway}
	isCall := recording.IsCall(in)
	if isCall {
		body, err := io.ReadAll(in.Body)
		if err != nil { // the command left before it had sent it all
			return
		}
		x.Request = recording.Message{Header: in.Header.Clone(), Body: body}
		in.Body = io.NopCloser(bytes.NewReader(body))
	}
	destination := r.destination(in.URL, provider)
	x.URL = destination.String()
	r.enter(x, in, destination, isCall)

	relay := r.reverseProxy(destination)
	if isCall {
		in.Header.Set("Accept-Encoding", "identity") // so that each chunk's time is that of a known piece of the reply
		relay.ModifyResponse = func(response *http.Response) error {
			x.Status, x.Wait = response.StatusCode, time.Since(x.Started)
			x.Took = x.Wait
			x.Response.Header = response.Header.Clone()
			response.Body = &tap{response.Body, x}
			return nil
		}
	}
	relay.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, err error) {
		if errors.Is(err, context.Canceled) {
			x.Status = http.StatusOK // the provider may well have taken it, so it counts as broken off
		} else {
			r.note(func(n *notices) { n.unreachable = cmp.Or(n.unreachable, err) })
		}
		http.Error(w, "flowbench: the provider could not be reached: "+err.Error(), http.StatusBadGateway)
	}
	relay.ServeHTTP(w, in)
}

func (r *Recorder) reverseProxy(destination *url.URL) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Transport: r.transport, FlushInterval: -1, ErrorLog: proxy.SilentLog,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL, p.Out.Host = destination, ""
			if password, _ := destination.User.Password(); destination.User != nil && p.Out.Header.Get("Authorization") == "" {
				p.Out.SetBasicAuth(destination.User.Username(), password)
			}
		},
	}
}

// destination returns where a request goes.
func (r *Recorder) destination(asked, provider *url.URL) *url.URL {
	to := *asked
	// Anthropic's own SDKs add /v1 to the address that they are given. Vercel's expects it there, so it would lose it to ours.
	if provider.Host == proxy.AnthropicHost && strings.HasPrefix(to.Path, "/messages") {
		to.Path, to.RawPath = "/v1"+to.Path, ""
	}
	if r.Upstream != nil {
		provider = r.Upstream
		prefix := strings.TrimSuffix(provider.Path, "/")
		if strings.HasPrefix(to.Path, prefix+"/") {
			prefix = ""
		} else if strings.HasPrefix(to.Path, "/v1") { // people give the address as OpenAI's SDK takes it
			prefix = strings.TrimSuffix(prefix, "/v1")
		}
		if prefix != "" {
			to.Path, to.RawPath = prefix+to.Path, ""
		}
		to.RawQuery = strings.Trim(to.RawQuery+"&"+provider.RawQuery, "&")
	}
	to.Scheme, to.Host, to.User = provider.Scheme, provider.Host, provider.User
	return &to
}

// enter notes a request's secrets, and gives a call its place in the recording.
func (r *Recorder) enter(x *recording.Exchange, in *http.Request, destination *url.URL, isCall bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.secrets.addFrom(in.Header, destination)
	if isCall {
		r.exchanges = append(r.exchanges, x)
		return
	}
	r.notices.other++
	isFree := strings.Contains(strings.ToLower(in.URL.Path), "token") || proxy.IsTelemetry(in.URL.Path)
	if in.Method == http.MethodPost && !isFree || in.Header.Get("Upgrade") != "" {
		r.notices.mayCost++
	}
}

// A tap copies a response's body into its exchange, with the time of each chunk.
type tap struct {
	io.ReadCloser
	exchange *recording.Exchange
}

func (t *tap) Read(into []byte) (int, error) {
	n, err := t.ReadCloser.Read(into)
	if x := t.exchange; n > 0 && len(x.Response.Body) < recording.MaxSize {
		x.Response.Body = append(x.Response.Body, into[:n]...)
		x.Took = time.Since(x.Started)
		x.Chunks = append(x.Chunks, recording.Chunk{End: len(x.Response.Body), At: x.Took})
	}
	return n, err
}
