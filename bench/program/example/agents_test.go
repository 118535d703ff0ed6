package example_test

import (
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/require"
	"google.golang.org/genai"
)

// These tests send an SDK's own reply objects back, as an agent's loop does.

const twoSearches = `
  - {contains: "Result: 42", text: It is 42.}
  - {tool_calls: [{name: search, arguments: {query: May}}, {name: search, arguments: {query: June}}], reasoning_tokens: 300}`

var lookUp = question{text: "Look it up.", offerSearch: true, reason: true, maxTokens: 2000}

func TestAReplyWithReasoningAndTwoCallsCanBeSentBack(t *testing.T) {
	setup{replies: twoSearches, wellKnown: true}.each(t, func(t *testing.T, r *rig) {
		first := r.answer(t, lookUp)
		require.Len(t, first.calls, 2)
		require.JSONEq(t, `{"query": "May"}`, first.calls[0].arguments)
		require.JSONEq(t, `{"query": "June"}`, first.calls[1].arguments)
		require.NotEqual(t, first.calls[0].id, first.calls[1].id)
		require.EqualValues(t, 300+11, first.usage.OutputTokens)

		q := lookUp
		q.after, q.result = &first, "Result: 42"
		second := r.answer(t, q)
		require.Equal(t, "It is 42.", second.text)
		if added := second.usage.InputTokens - first.usage.InputTokens; r.name == "chat" {
			require.Less(t, added, int64(300), "a chat completion has no reasoning to send back")
		} else {
			require.Equal(t, "This is simulated reasoning.", first.thought)
			require.Greater(t, added, int64(300), "the reasoning is input now")
		}
		requireEqualBills(t, r.provider, r.book)
	})
}

func TestGemini3RefusesACallThatHasLostItsSignature(t *testing.T) {
	setup{replies: twoSearches, wellKnown: true, only: googles}.each(t, func(t *testing.T, r *rig) {
		first := r.answer(t, lookUp)
		for _, part := range as[*genai.Content](t, first.asParam).Parts {
			part.ThoughtSignature = nil
		}
		q := lookUp
		q.after = &first
		_, err := r.try(t.Context(), t, q)
		got := rejectionOf(t, err)
		require.Equal(t, 400, got.status)
		require.Contains(t, got.message, "missing a thought_signature")
	})
}

func TestAPreviousResponseIsBilledAsIfItWereSentAgain(t *testing.T) {
	setup{replies: twoSearches, only: []string{"responses"}}.each(t, func(t *testing.T, r *rig) {
		ask := func(previous string, input ...responses.ResponseInputItemUnionParam) (*responses.Response, error) {
			params := responses.ResponseNewParams{Model: "small", Tools: []responses.ToolUnionParam{responses.ToolParamOfFunction("search", searchSchema, false)}}
			params.Input.OfInputItemList = input
			if previous != "" {
				params.PreviousResponseID = openai.String(previous)
			}
			return completeResponse(t.Context(), t, r.connection, params)
		}
		first, err := ask("", responses.ResponseInputItemParamOfMessage(lookUp.text, responses.EasyInputMessageRoleUser))
		require.NoError(t, err)
		var calls answer
		calls.readOutput(first.Output)
		require.Len(t, calls.calls, 2)

		second, err := ask(first.ID, callOutput(calls.calls[0].id, "Result: 42"), callOutput(calls.calls[1].id, "Result: 42"))
		require.NoError(t, err)
		require.Equal(t, "It is 42.", second.OutputText())
		require.Equal(t, first.ID, second.PreviousResponseID)
		resent := r.answer(t, question{text: lookUp.text, offerSearch: true, after: &calls, result: "Result: 42"})
		require.Equal(t, resent.usage.InputTokens, second.Usage.InputTokens)

		_, err = ask(first.ID, callOutput(calls.calls[0].id, "Result: 42"))
		require.Contains(t, rejectionOf(t, err).message, "No tool output found for function call "+calls.calls[1].id)
		requireEqualBills(t, r.provider, r.book)
	})
}

func TestWebSearchesShowInTheReplyAndTheMeterAgrees(t *testing.T) {
	setup{replies: "[{text: It rains., searches: 2}]", wellKnown: true}.each(t, func(t *testing.T, r *rig) {
		a := r.answer(t, question{text: "How is the weather?", offerWeb: true})
		require.Equal(t, "It rains.", a.text)
		searches := int64(2)
		if r.name == "chat" { // its reply shows only that it searched
			searches = 1
		}
		require.Equal(t, searches, a.usage.Searches)
		require.Equal(t, searches, r.book.Totals().Usage.Searches)
		require.Greater(t, int64(r.provider.Bill().Cost), searches*10_101_000)
		requireEqualBills(t, r.provider, r.book)
	})
}
