package example_test

import (
	"strings"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/require"
	"google.golang.org/genai"
)

// These tests are of the endpoints that give no reply of a model.

// on runs a test on these APIs' clients.
func on(t *testing.T, test func(*testing.T, *rig), names ...string) {
	setup{replies: anyReply, only: names}.eachAPI(t, false, test)
}

func TestEmbeddingsParseAndTheMeterAgrees(t *testing.T) {
	texts := []string{"Churn rose.", "Prices fell in June."}
	requireBilled := func(t *testing.T, r *rig) {
		require.EqualValues(t, 3+5, r.provider.Bill().Tokens)
		require.EqualValues(t, 2667, r.provider.Bill().Cost)
		requireEqualBills(t, r.provider, r.book)
	}
	on(t, func(t *testing.T, r *rig) {
		reply, err := r.openai().Embeddings.New(t.Context(), openai.EmbeddingNewParams{
			Model: embedder, Input: openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: texts}, Dimensions: openai.Int(64),
		})
		require.NoError(t, err)
		checkFields(t, reply)
		require.Len(t, reply.Data, 2)
		require.Len(t, reply.Data[1].Embedding, 64)
		require.NotEqual(t, reply.Data[0].Embedding, reply.Data[1].Embedding)
		requireBilled(t, r)
	}, "chat")
	on(t, func(t *testing.T, r *rig) {
		contents := append(genai.Text(texts[0]), genai.Text(texts[1])...)
		reply, err := r.genai(t).Models.EmbedContent(t.Context(), embedder, contents, &genai.EmbedContentConfig{OutputDimensionality: new(int32(64))})
		require.NoError(t, err)
		require.Len(t, reply.Embeddings, 2)
		require.Len(t, reply.Embeddings[1].Values, 64)
		require.NotEqual(t, reply.Embeddings[0].Values, reply.Embeddings[1].Values)
		requireBilled(t, r)
	}, googles...)
}

func TestCountingTokensIsFreeAndGivesWhatACallIsBilled(t *testing.T) {
	requireCounted := func(t *testing.T, r *rig, tokens int64) {
		require.Zero(t, r.provider.Bill())
		require.Zero(t, r.book.Totals())
		require.Equal(t, r.answer(t, hello).usage.InputTokens, tokens)
	}
	on(t, func(t *testing.T, r *rig) {
		count, err := r.openai().Responses.InputTokens.Count(t.Context(), responses.InputTokenCountParams{
			Model: openai.String("small"), Input: responses.InputTokenCountParamsInputUnion{OfString: openai.String(hello.text)},
		})
		require.NoError(t, err)
		checkFields(t, count)
		requireCounted(t, r, count.InputTokens)
	}, "responses")
	on(t, func(t *testing.T, r *rig) {
		count, err := r.anthropic().Messages.CountTokens(t.Context(), anthropic.MessageCountTokensParams{
			Model: "small", Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(hello.text))},
		})
		require.NoError(t, err)
		checkFields(t, count)
		requireCounted(t, r, count.InputTokens)
	}, "messages")
	on(t, func(t *testing.T, r *rig) {
		count, err := r.genai(t).Models.CountTokens(t.Context(), "small", genai.Text(hello.text), nil)
		require.NoError(t, err)
		requireCounted(t, r, int64(count.TotalTokens))
	}, googles...)
}

func TestTheListOfModelsHasTheScenariosAndTheVendors(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		var names []string
		switch r.name {
		case "chat":
			page, err := r.openai().Models.List(t.Context())
			require.NoError(t, err)
			checkFields(t, page.Data[0])
			for _, model := range page.Data {
				names = append(names, model.ID)
			}
		case "messages":
			page, err := r.anthropic().Models.List(t.Context(), anthropic.ModelListParams{})
			require.NoError(t, err)
			checkFields(t, page.Data[0])
			for _, model := range page.Data {
				names = append(names, model.ID)
			}
		default:
			for model, err := range r.genai(t).Models.All(t.Context()) {
				require.NoError(t, err)
				names = append(names, model.Name[strings.LastIndexByte(model.Name, '/')+1:])
			}
		}
		require.Subset(t, names, []string{"small", r.like})
		require.Zero(t, r.provider.Bill())
		require.Zero(t, r.book.Totals())
	}, "chat", "messages", "gemini", "vertex")
}

func TestAGeminiCacheIsReadUntilItIsDeleted(t *testing.T) {
	setup{replies: anyReply, only: googles}.each(t, func(t *testing.T, r *rig) {
		caches := r.genai(t).Caches
		cache, err := caches.Create(t.Context(), "small", &genai.CreateCachedContentConfig{Contents: genai.Text(longPrompt), TTL: time.Minute})
		require.NoError(t, err)
		require.EqualValues(t, longPromptTokens+r.hidden, cache.UsageMetadata.TotalTokenCount)
		require.Equal(t, time.Minute, cache.ExpireTime.Sub(cache.CreateTime))

		config := &genai.GenerateContentConfig{CachedContent: cache.Name}
		reply, err := completeGemini(t.Context(), t, r.connection, "small", genai.Text(hello.text), config)
		require.NoError(t, err)
		require.Equal(t, cache.UsageMetadata.TotalTokenCount, reply.UsageMetadata.CachedContentTokenCount)

		_, err = caches.Delete(t.Context(), cache.Name, nil)
		require.NoError(t, err)
		_, err = completeGemini(t.Context(), t, r.connection, "small", genai.Text(hello.text), config)
		require.Equal(t, rejection{403, "PERMISSION_DENIED", "CachedContent not found (or permission denied)"}, rejectionOf(t, err))

		// The meter does not price the making of a cache, and has to say so.
		require.Equal(t, r.provider.Bill().Cost-r.provider.Calls()[0].Cost, r.book.Totals().Cost)
		require.EqualValues(t, 1, r.book.Totals().Unmetered)
	})
}
