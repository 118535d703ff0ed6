// Package usage reads what the requests and replies of the providers' APIs mean for a bill. It is
// given bytes, and neither sends nor waits for any.
//
// [Match] knows the API by a request's URL. The [Request] then says what to reserve, and its [Reply]
// what to bill. Each API is a table of the JSON paths that matter in it, with a function for each.
//
// It shares no code with the simulated provider, which writes the same formats. That is on purpose:
// a mistake in one of the two shows as a wrong bill in the tests of the other.
//
// Comments name the source of each rule. The SDKs are openai-go v3.105.0, anthropic-sdk-go v2.19.0,
// genai v1.79.1 and aws-sdk-go-v2's bedrockruntime v1.66.3.
package usage

import (
	"maps"
	"math"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/scan"
)

type (
	value        = scan.Value
	requestPaths = scan.Paths[Request]
	replyPaths   = scan.Paths[Reply]
)

// join returns the paths of all the sets.
func join[T any](sets ...scan.Paths[T]) scan.Paths[T] {
	joined := scan.Paths[T]{}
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

// both returns the function that calls the two, for a member that means two things.
func both(first, second func(*Request, value)) func(*Request, value) {
	return func(r *Request, v value) {
		first(r, v)
		second(r, v)
	}
}

// An api is one format of requests and replies.
type api struct {
	name     string
	noOutput bool
	// usageComesLast says that an event with usage and no answer in it ends the answers.
	usageComesLast bool
	// lastEvent names a stream's last event, where that name is not the API's alone.
	lastEvent string

	request *scan.Schema[Request]
	reply   *scan.Schema[Reply] // for a plain reply and for each event of a stream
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

// atVendor reports whether the request goes straight to the vendor of its model, which
// lets no other model answer unless it is asked to.
func (r *Request) atVendor() bool {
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

// API returns the name of the request's API.
func (r *Request) API() string { return r.api.name }

// maxCount is far above any real call. It keeps sums and products of counts from
// overflowing, and one wild figure from saturating a ledger.
const maxCount = 1_000_000_000

// parseCount returns 0 and false for what cannot be a count. Null counts as 0.
func parseCount(v value) (count int64, ok bool) {
	if v.Kind == scan.Null {
		return 0, true
	}
	number, err := strconv.ParseFloat(string(v.Text), 64) // some gateways write 12.0 or "12"
	if err == nil && number >= 0 && number <= maxCount {
		return int64(math.Ceil(number)), true
	}
	return 0, false
}

// isWord reports whether v is a string that is neither empty nor too long to keep.
func isWord(v value) bool {
	return v.Kind == scan.String && v.Size > 0 && v.Size <= scan.MaxText
}

// setName allocates only for a new name, since a stream repeats its model in each event.
func setName(name *string, v value) {
	if isWord(v) && !v.Is(*name) {
		*name = string(v.Text)
	}
}

// isPresent passes over null and empty values, with which SDKs say that something is not used.
// For a list, it is true of the elements and not of the list.
func isPresent(v value) bool {
	return v.Kind == scan.Object || v.Kind == scan.String && v.Size > 0
}

// isAny reports whether v's text is one of words.
func isAny(v value, words ...string) bool { return slices.ContainsFunc(words, v.Is) }

// startsWithAny reports whether v's text begins with one of prefixes.
func startsWithAny(v value, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return len(v.Text) >= len(prefix) && string(v.Text[:len(prefix)]) == prefix
	})
}
