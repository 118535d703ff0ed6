package meter_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter"
)

// BenchmarkTransport makes chat calls to a provider in memory. What the meter adds is
// the difference between metered and bare.
func BenchmarkTransport(b *testing.B) {
	paragraph := strings.Repeat(`The order left the \"north\" depot on Monday, and is due by Friday.\n`, 5)
	message := `{"role":"user","content":"` + paragraph + `"}`
	request := `{"model":"m","max_tokens":500,"messages":[` + strings.Repeat(message+",", 3) + message + `]}`

	const head = `{"id":"chatcmpl-0123456789abcdefghijklmnopqrs","object":"chat.completion","created":1767225600,` +
		`"model":"m-1","service_tier":"default","system_fingerprint":"fp_0123456789",`
	plain := head + `"choices":[{"index":0,"message":{"role":"assistant","content":"` + strings.Repeat(paragraph, 3) +
		`","refusal":null,"annotations":[]},"logprobs":null,"finish_reason":"stop"}],` + chatCounts + `}`
	delta := head + `"choices":[{"index":0,"delta":{"content":" word"},"logprobs":null,"finish_reason":null}],"usage":null}`
	stream := strings.Repeat(events(delta), 100) + events(head+`"choices":[],`+chatCounts+`}`, "[DONE]")

	rates := ledger.Rates{Models: map[string]ledger.ModelRates{"m": {Input: 1e9}, "m-1": {Input: 1e9}}}
	for _, c := range []struct{ name, reply string }{{"plain", plain}, {"stream", stream}} {
		b.Logf("%s: %d bytes out, %d back", c.name, len(request), len(c.reply))
		bare := answering(c.reply)
		metered := meter.Transport(bare, ledger.NewTotalsOnly(rates, ledger.Tenant))
		b.Run(c.name+"/bare", func(b *testing.B) { benchmarkCalls(b, bare, request) })
		b.Run(c.name+"/metered", func(b *testing.B) { benchmarkCalls(b, metered, request) })
	}
}

func benchmarkCalls(b *testing.B, transport http.RoundTripper, request string) {
	ctx := ledger.WithLabel(b.Context(), ledger.Tenant, "acme")
	b.ReportAllocs()
	for b.Loop() {
		resp, err := transport.RoundTrip(newRequest(ctx, chatPath, request))
		if err != nil {
			b.Fatal(err)
		}
		if _, err := io.Copy(io.Discard, resp.Body); err != nil {
			b.Fatal(err)
		}
		resp.Body.Close()
	}
}
