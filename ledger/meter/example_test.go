package meter_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter"
)

func ExampleTransport() {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"model": "large", "usage": {"prompt_tokens": 12, "completion_tokens": 200}}`)
	}))
	defer provider.Close()

	book := ledger.New(ledger.Rates{Models: map[string]ledger.ModelRates{
		"large": {Input: 3 * ledger.Dollar, Output: 15 * ledger.Dollar}, // for a million tokens
	}})
	client := &http.Client{Transport: meter.Transport(nil, book)} // give this to your SDK

	ctx := ledger.WithLabel(context.Background(), ledger.Tenant, "acme")
	body := strings.NewReader(`{"model": "large", "messages": [{"role": "user", "content": "Hello"}]}`)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, provider.URL+"/v1/chat/completions", body)
	if err != nil {
		log.Panic(err)
	}
	resp, err := client.Do(req)
	if err != nil {
		log.Panic(err)
	}
	resp.Body.Close()

	acme := book.By(ledger.Tenant)["acme"]
	fmt.Println(acme.Calls, "call,", acme.Usage.TotalTokens(), "tokens,", acme.Cost)
	// Output: 1 call, 212 tokens, $0.003036
}
