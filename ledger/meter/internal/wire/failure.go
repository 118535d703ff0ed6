package wire

import (
	"time"

	"github.com/flowbench/flowbench/ledger/meter/internal/jsonscan"
)

// A failure is what a reply says of its error.
type failure struct {
	refused   bool
	permanent bool
	wait      time.Duration
}

// errorPaths are those of an error in any API.
var errorPaths = under("error", replyPaths{
	"":                   (*Reply).noteError,
	"type|code|status":   (*Reply).setErrorCode,
	"details.retryDelay": (*Reply).setRetryDelay,
})

// errorBody is the API of a reply whose status has said that the call failed.
var errorBody = &api{usage: openAIUsage, reply: jsonscan.NewSchema(anyReply, errorPaths)}

// ErrorRequest returns a request that can read the body of any API's error. Of its
// reply's bill, only RetryAfter and Permanent have a meaning.
func ErrorRequest() *Request { return &Request{api: errorBody} }

// noteError passes over the "error": null that a successful response has.
func (r *Reply) noteError(v value) { r.event.isError = r.event.isError || isPresent(v) }

// setErrorCode knows the codes that stand for a status of 429, 503 or 529. A provider
// that has begun a stream has sent 200 already, and can refuse only in this way.
func (r *Reply) setErrorCode(v value) {
	switch string(v.Text) {
	case "rate_limit_exceeded", "too_many_requests", "server_is_overloaded", "slow_down", // OpenAI's and Azure's
		"rate_limit_error", "overloaded_error", // Anthropic's
		"RESOURCE_EXHAUSTED", "UNAVAILABLE", "resource_exhausted", "unavailable", // Google's
		"throttlingException", "serviceUnavailableException", // Bedrock's
		"429", "503", "529":
		r.failure.refused = true
	case "insufficient_quota", "billing_error": // OpenAI's and Anthropic's: the account has no credit
		r.failure.permanent = true
	}
}

// setRetryDelay takes the wait of a google.rpc.RetryInfo, such as "45s" or "0.5s".
func (r *Reply) setRetryDelay(v value) {
	if wait, err := time.ParseDuration(string(v.Text)); err == nil {
		r.failure.wait = min(max(wait, 0), MaxWait)
	}
}

// MaxWait is the longest period that providers set a quota for.
const MaxWait = 24 * time.Hour
