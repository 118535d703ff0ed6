package flowcore_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/flowbench/flowbench/ledger"
)

const (
	callKey  = "call"  // a label and a header, which tie an entry to the provider's charge
	batchKey = "batch" // a label for the run that a call is part of

	promptTokens  = 10
	mostOutput    = 4 // where a request sets a limit
	longestOutput = 12
	window        = 900
)

// providerRates are in whole nano-dollars for a token. The provider itself does not use them.
func providerRates() ledger.Rates {
	const perToken = 1_000_000 * ledger.NanoDollar
	return ledger.Rates{Models: map[string]ledger.ModelRates{
		"m":    {Input: perToken, Output: 100 * perToken},
		"dear": {Input: 2 * perToken, Output: 200 * perToken},
	}}
}

// A requestKind is one way in which a request shows, or hides, what it costs.
type requestKind int

const (
	limited      requestKind = iota
	withoutUsage             // a chat stream that does not ask for it
	unlimited                // it has no max_tokens
	continued                // its input is stored at the provider
	rerouted                 // a dearer model answers
	unknownPath
	requestKinds
)

func (k requestKind) mayCostMoreThanItShows() bool {
	return k == unlimited || k == continued || k == rerouted
}

func (k requestKind) request(ctx context.Context, call string) *http.Request {
	path := "/v1/messages"
	settings := fmt.Sprintf(`"max_tokens":%d,`, mostOutput)
	switch k {
	case withoutUsage:
		path = "/v1/chat/completions"
	case unlimited:
		settings = ""
	case continued:
		path = "/v1/responses"
		settings = fmt.Sprintf(`"max_output_tokens":%d,"previous_response_id":"r",`, mostOutput)
	case unknownPath:
		path = "/v1/sculptures"
	default:
	}
	body := fmt.Sprintf(`{"model":"m",%s"stream":true,"messages":[{"role":"user","content":%q}]}`, settings, strings.Repeat("word", promptTokens))
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://provider"+path, strings.NewReader(body))
	request.Header.Set(callKey, call)
	request.Header.Set("Kind", strconv.Itoa(int(k)))
	return request
}

// A flakyProvider streams a token a second, and at random refuses a call or cuts its stream. It charges
// for the whole answer, whatever becomes of that. A draw depends on the seed and the call, not on their order.
type flakyProvider struct {
	seed    uint64
	mu      sync.Mutex
	charged map[string]charged // by call
}

// charged is one line of the provider's own bill.
type charged struct {
	labels map[string]string
	model  string
	usage  ledger.Usage
	cost   ledger.Money
}

func (p *flakyProvider) chargeFor(call string) charged {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.charged[call]
}

type providersBill struct{ total, dearest ledger.Money }

func (p *flakyProvider) billsBy(key string) map[string]providersBill {
	bills := map[string]providersBill{}
	for _, c := range p.charged {
		sofar := bills[c.labels[key]]
		bills[c.labels[key]] = providersBill{total: sofar.total + c.cost, dearest: max(sofar.dearest, c.cost)}
	}
	return bills
}

func drawCharge(kind requestKind, random *rand.Rand) charged {
	c := charged{model: "m", usage: ledger.Usage{InputTokens: promptTokens, OutputTokens: 1 + random.Int64N(mostOutput)}}
	switch kind {
	case unlimited:
		c.usage.OutputTokens = 1 + random.Int64N(longestOutput)
	case continued:
		c.usage.InputTokens = 1 + random.Int64N(window)
	default:
	}
	c.cost = ledger.Money(c.usage.InputTokens + 100*c.usage.OutputTokens)
	if kind == rerouted {
		c.model = "dear"
		c.cost *= 2
	}
	return c
}

func (p *flakyProvider) RoundTrip(request *http.Request) (*http.Response, error) {
	_ = request.Body.Close()
	call := request.Header.Get(callKey)
	number, _ := strconv.ParseUint(call, 10, 64)
	kind, _ := strconv.Atoi(request.Header.Get("Kind"))
	random := rand.New(rand.NewPCG(p.seed, number))
	isRefused := random.IntN(8) == 0
	var charge charged
	if !isRefused {
		charge = drawCharge(requestKind(kind), random)
	}
	charge.labels = ledger.Labels(request.Context())
	p.mu.Lock()
	p.charged[call] = charge
	p.mu.Unlock()
	if isRefused {
		return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"2"}}, Body: http.NoBody}, nil
	}
	reader, writer := io.Pipe()
	stop := context.AfterFunc(request.Context(), func() { writer.CloseWithError(request.Context().Err()) })
	go func() {
		defer stop()
		writer.CloseWithError(streamAnswer(writer, requestKind(kind), &charge, random.IntN(8) == 0))
	}()
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: reader}, nil
}

// streamAnswer writes each token as a "word". One that is cut stops half-way.
func streamAnswer(w io.Writer, kind requestKind, c *charged, cut bool) error {
	input, output := c.usage.InputTokens, c.usage.OutputTokens
	start := fmt.Sprintf(`{"type":"message_start","message":{"model":%q,"usage":{"input_tokens":%d,"output_tokens":0}}}`, c.model, input)
	token := `{"type":"content_block_delta","delta":{"type":"text_delta","text":"word"}}`
	end := []string{fmt.Sprintf(`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":%d}}`, output), `{"type":"message_stop"}`}
	switch kind {
	case withoutUsage: // all its output is reasoning, which is not streamed
		start = `{"model":"m","choices":[{"delta":{}}]}`
		token = start
		end = []string{`{"choices":[{"delta":{},"finish_reason":"stop"}]}`, "[DONE]"}
	case continued:
		start = `{"type":"response.created","response":{"model":"m"}}`
		token = `{"type":"response.output_text.delta","delta":"word"}`
		end = []string{fmt.Sprintf(`{"type":"response.completed","response":{"usage":{"input_tokens":%d,"output_tokens":%d}}}`, input, output)}
	default:
	}
	send := func(data string) error {
		_, err := fmt.Fprintf(w, "data: %s\n\n", data)
		return err
	}
	err := send(start)
	for n := range output {
		if err != nil || cut && n >= output/2 {
			return io.ErrUnexpectedEOF
		}
		time.Sleep(time.Second)
		err = send(token)
	}
	for _, data := range end {
		err = errors.Join(err, send(data))
	}
	return err
}
