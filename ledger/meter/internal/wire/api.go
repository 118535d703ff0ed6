// Package wire knows the requests and replies of the providers' APIs, and what they
// mean for a bill. It is given bytes, and knows nothing of how they travel.
package wire

import (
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

// An api is one format of requests and replies.
type api struct {
	name     string
	noOutput bool
	// usageComesLast says that an event with usage and no answer in it ends the answers.
	usageComesLast bool

	request *jsonscan.Schema[Request]
	reply   *jsonscan.Schema[Reply] // for a plain reply and for each event of a stream
	usage   func(*counts) ledger.Usage
}

// Match returns what a URL's path says of a POST to it. If that is no call to a
// model, ok is false.
func Match(urlPath string) (r Request, ok bool) {
	folder, last := path.Split(strings.TrimSuffix(urlPath, "/"))
	model, method := cutMethod(last)
	switch {
	case method == "generateContent":
		return Request{api: gemini, model: model}, true
	case method == "streamGenerateContent":
		return Request{api: gemini, model: model, stream: true}, true
	case last == "completions" && strings.HasSuffix(folder, "/chat/"):
		r.api = openAIChat
	case last == "responses":
		r.api = openAIResponses
	case last == "embeddings":
		r.api = openAIEmbeddings
	case last == "messages" && !strings.Contains(folder, "/threads/"): // a thread only stores them
		r.api = anthropic
	default:
		return Request{}, false
	}
	_, deployment, _ := strings.Cut(folder, "/deployments/") // Azure's
	r.model, _, _ = strings.Cut(deployment, "/")
	return r, true
}

// cutMethod splits at the last colon, since a model's name may have one too.
func cutMethod(segment string) (model, method string) {
	colon := strings.LastIndexByte(segment, ':')
	if colon < 0 {
		return segment, ""
	}
	return segment[:colon], segment[colon+1:]
}
