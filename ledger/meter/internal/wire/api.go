// Package wire knows the requests and replies of the providers' APIs, and what they
// mean for a bill. It is given bytes, and neither sends nor waits for any.
//
// Each API has a file, which lists the JSON paths that matter in it. Comments name the
// source of each rule. The SDKs are openai-go v3.105.0, anthropic-sdk-go v2.19.0,
// genai v1.79.1 and aws-sdk-go-v2's bedrockruntime v1.66.3.
package wire

import (
	"maps"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/jsonscan"
)

type (
	value        = jsonscan.Value
	requestPaths = jsonscan.Paths[Request]
	replyPaths   = jsonscan.Paths[Reply]
)

// join returns the paths of all the sets.
func join[T any](sets ...jsonscan.Paths[T]) jsonscan.Paths[T] {
	joined := jsonscan.Paths[T]{}
	for _, paths := range sets {
		maps.Copy(joined, paths)
	}
	return joined
}

// under returns the paths of all the sets, moved beneath a path.
func under(at string, sets ...replyPaths) replyPaths {
	moved := replyPaths{}
	for path, visit := range join(sets...) {
		moved[strings.TrimSuffix(at+"."+path, ".")] = visit
	}
	return moved
}

// An api is one format of requests and replies.
type api struct {
	name     string
	noOutput bool
	// usageComesLast says that an event with usage and no answer in it ends the answers.
	usageComesLast bool
	// lastEvent names a stream's last event, where that name is not the API's alone.
	lastEvent string

	request *jsonscan.Schema[Request]
	reply   *jsonscan.Schema[Reply] // for a plain reply and for each event of a stream
	usage   func(*counts) ledger.Usage
	quota   quota // unless the host has its own
}

// Match returns what the URL and the headers of a POST say of it. If it is no call to
// an API that this package knows, ok is false.
func Match(u *url.URL, header http.Header) (r Request, ok bool) {
	folder, last := path.Split(strings.TrimSuffix(u.Path, "/"))
	r.host = strings.ToLower(u.Hostname())
	r.hasPublisher = strings.Contains(folder, "/publishers/")
	ok = r.matchGoogle(folder, last, header) || r.matchBedrock(folder, last, header) || r.matchByName(folder, last)
	return r, ok
}

// matchByName takes the APIs that name their model in the body, and that many hosts serve.
func (r *Request) matchByName(folder, last string) bool {
	switch {
	case last == "completions" && strings.HasSuffix(folder, "/chat/"):
		r.api = openAIChat
	case last == "completions":
		r.api = openAICompletions
	case last == "responses":
		r.api = openAIResponses
	case last == "compact" && strings.HasSuffix(folder, "/responses/"):
		r.api = openAIResponses
		r.unbounded = true // it compacts, and takes no limit
	case last == "embeddings":
		r.api = openAIEmbeddings
	case last == "messages" && !strings.Contains(folder, "/threads/"): // a thread only stores them
		r.api = anthropic
	case last == "interactions":
		r.api = geminiInteractions
	default:
		return false
	}
	_, deployment, _ := strings.Cut(folder, "/deployments/") // Azure's
	r.model, _, _ = strings.Cut(deployment, "/")
	return true
}

// Platform returns OpenTelemetry's name for the cloud that serves the request, or "" if that is
// not known or the API tells it.
func (r *Request) Platform() string {
	switch {
	case r.hasPublisher || strings.HasSuffix(r.host, "aiplatform.googleapis.com"):
		return "gcp.vertex_ai"
	case r.hostIs(geminiHost):
		return "gcp.gemini"
	case r.onAzure():
		return "azure.ai.openai"
	}
	return ""
}

// atMaker reports whether the request goes straight to the maker of its model, which
// lets no other model answer unless it is asked to.
func (r *Request) atMaker() bool {
	onVertex := r.hostIs("googleapis.com") && strings.HasPrefix(r.api.name, "gemini.")
	return onVertex || r.hostIs("api.openai.com") || r.hostIs("api.anthropic.com") || r.hostIs(geminiHost)
}

func (r *Request) onAzure() bool {
	return r.hostIs("azure.com") && strings.HasPrefix(r.api.name, "openai.")
}

// hostIs reports whether the request goes to that domain, or to a host in it.
func (r *Request) hostIs(domain string) bool {
	before, found := strings.CutSuffix(r.host, domain)
	return found && (before == "" || strings.HasSuffix(before, "."))
}
