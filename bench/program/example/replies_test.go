package example_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Tokens of four bytes split this text's characters, and JSON has to escape some.
const awkward = "Grüße, 世界 🌍! She said \"<no>\" \\ twice.\n\ndata: [DONE]"

const conversation = `
  - {contains: "Result: 42", text: It is 42.}
  - {contains: Look it up, tool_call: {name: search, arguments: {query: "größe \"x\" 世界, and all that is known of it, in every language there is"}}}
  - {contains: At length, text: Well., output_tokens: 200}
  - {text: "Grüße, 世界 🌍! She said \"<no>\" \\ twice.\n\ndata: [DONE]"}`

var kindsOfReply = map[string]func(*testing.T, *rig){
	"text": func(t *testing.T, r *rig) {
		a := r.answer(t, question{text: "Hello there!"})
		require.Equal(t, awkward, a.text)
		require.Equal(t, r.finished, a.stop)
		require.Equal(t, 3+r.hidden, a.usage.InputTokens)
		require.EqualValues(t, (len(awkward)+3)/4, a.usage.OutputTokens)
	},
	"tool call and result": func(t *testing.T, r *rig) {
		q := question{text: "Look it up.", offerSearch: true}
		call := r.answer(t, q)
		require.Len(t, call.calls, 1)
		require.Equal(t, "search", call.calls[0].name)
		require.JSONEq(t, `{"query": "größe \"x\" 世界, and all that is known of it, in every language there is"}`, call.calls[0].arguments)
		require.Equal(t, slices.Contains(googles, r.name), call.calls[0].id == "", "only Gemini's calls have no ID, before Gemini 3")
		require.Empty(t, call.text)
		require.Equal(t, r.calledTool, call.stop)

		q.after = &call
		q.result = "Result: 42"
		a := r.answer(t, q)
		require.Equal(t, "It is 42.", a.text)
		require.Equal(t, r.finished, a.stop)
		require.Greater(t, a.usage.InputTokens, call.usage.InputTokens)
	},
	"truncated text": func(t *testing.T, r *rig) {
		a := r.answer(t, question{text: "At length, please.", maxTokens: 16})
		require.Equal(t, r.truncated, a.stop)
		require.NotEmpty(t, a.text)
		require.EqualValues(t, 16, a.usage.OutputTokens)
	},
	"truncated tool call": func(t *testing.T, r *rig) {
		a := r.answer(t, question{text: "Look it up.", offerSearch: true, maxTokens: 16})
		require.Equal(t, r.truncated, a.stop)
		require.EqualValues(t, 16, a.usage.OutputTokens)
	},
	"cached": func(t *testing.T, r *rig) {
		first := r.answer(t, question{system: longPrompt, text: "One?"})
		require.Zero(t, first.usage.CacheReadTokens)
		second := r.answer(t, question{system: longPrompt, text: "Two?"})
		require.EqualValues(t, longPromptTokens, second.usage.CacheReadTokens)
		require.Zero(t, second.usage.CacheWriteTokens)
		if r.name == "messages" {
			require.EqualValues(t, longPromptTokens, first.usage.CacheWriteTokens)
		}
	},
}

const longPromptTokens = 2048

var longPrompt = strings.Repeat("Obey", longPromptTokens)

func TestTheSDKsParseEveryKindOfReplyAndTheMeterAgrees(t *testing.T) {
	for place, s := range map[string]setup{
		"in memory":   {model: "first_token: 300ms, per_token: 10ms", replies: conversation},
		"on loopback": {replies: conversation, socket: true},
	} {
		for kind, test := range kindsOfReply {
			t.Run(place+"/"+kind, func(t *testing.T) {
				s.each(t, func(t *testing.T, r *rig) {
					test(t, r)
					require.Positive(t, r.provider.Bill().Cost)
					requireEqualBills(t, r.provider, r.book)
				})
			})
		}
	}
}

func TestAReplyTakesItsFirstTokenAndThenEachToken(t *testing.T) {
	setup{model: "first_token: 300ms, per_token: 10ms", replies: conversation}.each(t, func(t *testing.T, r *rig) {
		began := time.Now()
		r.answer(t, question{text: "At length, please."})
		took := time.Since(began)
		require.Equal(t, 2300*time.Millisecond, took.Truncate(time.Millisecond), "transit takes under 1 ms")
		require.Equal(t, r.lastCall().Ended, took)
	})
}

func TestTheCacheMisses(t *testing.T) {
	for name, c := range map[string]struct {
		first, second string
		between       time.Duration
	}{
		"a short prompt":  {first: "Obey.", second: "Obey."},
		"a changed start": {first: "Monday. " + longPrompt, second: "Friday. " + longPrompt},
		"after an hour":   {first: longPrompt, second: longPrompt, between: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			setup{replies: conversation}.each(t, func(t *testing.T, r *rig) {
				r.answer(t, question{system: c.first, text: "One?"})
				time.Sleep(c.between)
				require.Zero(t, r.answer(t, question{system: c.second, text: "Two?"}).usage.CacheReadTokens)
				requireEqualBills(t, r.provider, r.book)
			})
		})
	}
}
