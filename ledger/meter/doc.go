// Package meter bills the calls that any SDK makes to a model over HTTP.
//
// Put [Transport] in the SDK's http.Client. Each call to the APIs of OpenAI, Anthropic,
// Gemini, Vertex and Bedrock, or of a server that imitates them, then becomes one ledger
// entry, under the labels and the flowcore job in the request's context. Any other POST
// may cost money too, so it becomes an unmetered entry and a cap refuses it, unless it is
// known to be free or [Free] says so.
//
// Before a request is sent, it waits for the ledger's caps and the job's limiter. A cap
// reserves the most that the request can use; [WithMost] gives a bound to one that has
// none. If a cap refuses the request, the error matches [ledger.ErrCap].
//
// A call is in the ledger as soon as its reply is known to be complete, and at the
// latest when its body is read to the end or closed, or its context ends. Until then it
// holds its reservation. The entry is exact or says that it is not: it is marked as
// estimated if the final usage was not seen or not understood, and as unpriced if the
// call used something that the rates do not cover.
//
// The meter changes no request, and delays and changes no byte of a reply. It holds a
// call's request until that is sent, and reads a reply of any size in fixed memory. It
// keeps no text of either.
package meter
