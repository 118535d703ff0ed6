package meter_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter"
	"github.com/flowbench/flowbench/ledger/prices"
)

// A recording is a provider's real reply, reduced to its model and usage, with its right bill.
type recording struct {
	API, Provider string
	Body          json.RawMessage
	Input, Output int64
	CacheRead     int64 `json:"cache_read"`
	CacheWrite    int64 `json:"cache_write"`
	NanoUSD       ledger.Money
}

// shapes returns the recording's path, and its body both plain and in streams.
func (r *recording) shapes(t *testing.T) (path string, replies []string) {
	body := string(r.Body)
	switch r.API {
	case "openai-chat":
		return chatPath, []string{body, events(`{"choices":[{"delta":{"content":"a"},"finish_reason":"stop"}]}`, body, "[DONE]")}
	case "openai-responses":
		return responsesPath, []string{body, events(`{"delta":"a"}`, `{"type":"response.completed","response":`+body+`}`)}
	case "anthropic-messages":
		start := `{"type":"message_start","message":` + body + `}`
		delta := `{"type":"message_delta","delta":{"stop_reason":"end_turn"},` + body[1:]
		return messagesPath, []string{body, events(start, delta, `{"type":"message_stop"}`)}
	case "gemini":
		last := `{"candidates":[{"finishReason":"STOP"}],` + body[1:]
		return geminiStreamPath, []string{body, events(body, last), "[" + body + "," + last + "]"}
	}
	require.FailNow(t, "unknown API", r.API)
	return "", nil
}

// TestRecordedReplies checks real replies, which the repository does not hold.
func TestRecordedReplies(t *testing.T) {
	folder := os.Getenv("FLOWBENCH_USAGE")
	if folder == "" {
		t.Skip("set FLOWBENCH_USAGE to a folder with replies.jsonl and genai-prices.json")
	}
	table, err := os.ReadFile(filepath.Join(folder, "genai-prices.json"))
	require.NoError(t, err)
	lines, err := os.ReadFile(filepath.Join(folder, "replies.jsonl"))
	require.NoError(t, err)

	rates := map[string]ledger.Rates{}
	var total ledger.Totals
	for line := range bytes.Lines(lines) {
		var r recording
		require.NoError(t, json.Unmarshal(line, &r))
		if _, isRead := rates[r.Provider]; !isRead {
			rates[r.Provider], err = prices.Read(bytes.NewReader(table), r.Provider)
			require.NoError(t, err)
		}
		want := ledger.Usage{InputTokens: r.Input, OutputTokens: r.Output, CacheReadTokens: r.CacheRead, CacheWriteTokens: r.CacheWrite}
		path, replies := r.shapes(t)
		for i, reply := range replies {
			book := ledger.New(rates[r.Provider])
			base := provider(http.StatusOK, from(iotest.OneByteReader(strings.NewReader(reply))))
			_, err := do(meter.Transport(base, book), newRequest(t.Context(), path, "{}"))
			require.NoError(t, err)

			e := onlyEntry(t, book)
			require.Equal(t, want, e.Usage, reply)
			require.Equal(t, r.NanoUSD, e.Cost, reply)
			require.Equal(t, want.TotalTokens() > 0, e.Metered, reply)
			require.Equal(t, ledger.Completed, e.Outcome, reply)
			require.False(t, e.Estimated, reply)
			if i == 0 {
				total.Add(&e)
			}
		}
	}
	require.Positive(t, total.Calls)
	t.Logf("%d replies cost %d nano-dollars; %d unmetered, %d unpriced", total.Calls, total.Cost, total.Unmetered, total.Unpriced)
}
