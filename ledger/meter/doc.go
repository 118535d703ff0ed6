// Package meter bills the calls that any SDK makes to a model over HTTP.
//
// Put [Transport] in the SDK's http.Client. Each POST to OpenAI's chat, responses or
// embeddings API, Anthropic's messages or Gemini's generateContent then becomes one
// ledger entry, under the labels and the flowcore job in the request's context. Other
// requests pass untouched.
//
// Before a request is sent, it waits for the ledger's caps and the job's limiter. If a
// cap refuses it, the error matches [ledger.ErrCap].
//
// A call is in the ledger as soon as its reply is known to be complete, and at the
// latest when its body is read to the end or closed, or its context ends. Until then it
// holds its reservation. Where the provider's final usage was not seen, as in a stream
// that is cut, the entry is an estimate and says so.
//
// The meter changes no request, and delays and changes no byte of a reply. It holds a
// request's body until that is sent, and reads a reply of any size in fixed memory. It
// keeps no text of either.
package meter
