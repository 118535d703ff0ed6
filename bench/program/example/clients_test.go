package example_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/require"
	"google.golang.org/genai"

	"github.com/flowbench/flowbench/ledger"
)

// A question is a request in the terms that the APIs share.
type question struct {
	model        string
	system, text string
	maxTokens    int64
	// offerSearch offers a tool of the client's, and offerWeb the provider's own web search.
	offerSearch, offerWeb bool
	reason                bool
	// If set, the request goes on with this answer, and with this result for each of its calls.
	after  *answer
	result string
}

// An answer is what an SDK made of a reply.
type answer struct {
	text    string
	thought string // the summary of its reasoning
	calls   []toolCall
	stop    string // in the API's own word
	usage   ledger.Usage
	// asParam is the reply as the SDK would send it back in the next request.
	asParam any
}

type toolCall struct{ id, name, arguments string }

// A connection is how a client reaches the provider.
type connection struct {
	client   *http.Client
	url      string
	streamed bool
	retries  int
	onVertex bool // for genai
}

// An api asks through one SDK. It fails the test if a reply lacks a required field.
type api struct {
	name string
	ask  func(ctx context.Context, t *testing.T, c connection, q question) (answer, error)
	// Its words for the three ways in which a reply ends.
	finished, calledTool, truncated string
	like                            string // a well-known model that reasons
	hidden                          int64  // the tokens that it adds to a request of one message
}

var apis = []api{
	{"chat", askChat, "stop", "tool_calls", "length", "gpt-5-mini", 6},
	{"responses", askResponses, "completed", "completed", "max_output_tokens", "gpt-5-mini", 6},
	{"messages", askMessages, "end_turn", "tool_use", "max_tokens", "claude-sonnet-4-5", 7},
	{"gemini", askGemini, "STOP", "STOP", "MAX_TOKENS", "gemini-3-flash-preview", 1},
	{"vertex", askGemini, "STOP", "STOP", "MAX_TOKENS", "gemini-3-flash-preview", 1},
}

// The APIs that go through genai, and the others.
var (
	googles = []string{"gemini", "vertex"}
	others  = []string{"chat", "responses", "messages"}
)

var searchSchema = map[string]any{"type": "object", "properties": map[string]any{"query": map[string]any{"type": "string"}}}

func (c connection) openai() *openai.Client {
	options := []openaioption.RequestOption{
		openaioption.WithHTTPClient(c.client),
		openaioption.WithBaseURL(c.url + "/v1"),
		openaioption.WithAPIKey("dummy"),
		openaioption.WithMaxRetries(c.retries),
	}
	// Not NewClient, which would read the environment.
	return &openai.Client{
		Chat: openai.NewChatService(options...), Responses: responses.NewResponseService(options...),
		Embeddings: openai.NewEmbeddingService(options...), Models: openai.NewModelService(options...),
	}
}

func (c connection) anthropic() *anthropic.Client {
	client := anthropic.NewClient(
		anthropicoption.WithoutEnvironmentDefaults(),
		anthropicoption.WithHTTPClient(c.client),
		anthropicoption.WithBaseURL(c.url),
		anthropicoption.WithAPIKey("dummy"),
		anthropicoption.WithMaxRetries(c.retries),
	)
	return &client
}

// genai looks for no credentials if it has a key and an HTTP client.
func (c connection) genai(t *testing.T) *genai.Client {
	config := genai.ClientConfig{Backend: genai.BackendGeminiAPI, APIKey: "dummy", HTTPClient: c.client}
	config.HTTPOptions.BaseURL = c.url
	config.HTTPOptions.RetryOptions = &genai.HTTPRetryOptions{Attempts: new(int32(c.retries + 1))}
	if c.onVertex {
		config.Backend, config.Project, config.Location = genai.BackendVertexAI, "project", "europe-west4"
	}
	client, err := genai.NewClient(t.Context(), &config)
	require.NoError(t, err)
	return client
}

func askChat(ctx context.Context, t *testing.T, c connection, q question) (answer, error) {
	params := openai.ChatCompletionNewParams{Model: q.model, MaxCompletionTokens: openai.Int(q.maxTokens)}
	if q.system != "" {
		params.Messages = append(params.Messages, openai.SystemMessage(q.system))
	}
	params.Messages = append(params.Messages, openai.UserMessage(q.text))
	if q.offerSearch {
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "search", Parameters: searchSchema}))
	}
	if q.offerWeb {
		params.WebSearchOptions.SearchContextSize = "medium"
	}
	if q.reason {
		params.ReasoningEffort = openai.ReasoningEffortLow
	}
	if q.after != nil {
		params.Messages = append(params.Messages, as[openai.ChatCompletionMessageParamUnion](t, q.after.asParam))
		for _, call := range q.after.calls {
			params.Messages = append(params.Messages, openai.ToolMessage(q.result, call.id))
		}
	}
	completion, err := completeChat(ctx, t, c, params)
	if err != nil {
		return answer{}, err
	}

	require.Len(t, completion.Choices, 1)
	message := completion.Choices[0].Message
	a := answer{text: message.Content, stop: completion.Choices[0].FinishReason, asParam: message.ToParam()}
	for _, call := range message.ToolCalls {
		a.calls = append(a.calls, toolCall{call.ID, call.Function.Name, call.Function.Arguments})
	}
	a.usage = ledger.Usage{
		InputTokens:      completion.Usage.PromptTokens,
		OutputTokens:     completion.Usage.CompletionTokens,
		CacheReadTokens:  completion.Usage.PromptTokensDetails.CachedTokens,
		CacheWriteTokens: completion.Usage.PromptTokensDetails.CacheWriteTokens,
	}
	a.usage.Searches = int64(len(message.Annotations))
	require.Equal(t, a.usage.TotalTokens(), completion.Usage.TotalTokens)
	return a, nil
}

func completeChat(ctx context.Context, t *testing.T, c connection, params openai.ChatCompletionNewParams) (*openai.ChatCompletion, error) {
	if !c.streamed {
		completion, err := c.openai().Chat.Completions.New(ctx, params)
		checkFields(t, completion)
		return completion, err
	}
	params.StreamOptions.IncludeUsage = openai.Bool(true)
	stream := c.openai().Chat.Completions.NewStreaming(ctx, params)
	defer stream.Close()
	var whole openai.ChatCompletionAccumulator
	for stream.Next() {
		checkFields(t, stream.Current())
		require.True(t, whole.AddChunk(stream.Current()), stream.Current().RawJSON())
		for _, choice := range stream.Current().Choices { // the accumulator drops citations
			if raw := choice.Delta.JSON.ExtraFields["annotations"].Raw(); raw != "" {
				require.NoError(t, json.Unmarshal([]byte(raw), &whole.Choices[0].Message.Annotations))
			}
		}
	}
	return &whole.ChatCompletion, stream.Err()
}

func askResponses(ctx context.Context, t *testing.T, c connection, q question) (answer, error) {
	params := responses.ResponseNewParams{Model: q.model, MaxOutputTokens: openai.Int(q.maxTokens)}
	if q.system != "" {
		params.Instructions = openai.String(q.system)
	}
	if q.offerSearch {
		params.Tools = append(params.Tools, responses.ToolParamOfFunction("search", searchSchema, false))
	}
	if q.offerWeb {
		params.Tools = append(params.Tools, responses.ToolParamOfWebSearch(responses.WebSearchToolTypeWebSearch))
	}
	if q.reason {
		params.Reasoning = openai.ReasoningParam{Effort: openai.ReasoningEffortLow, Summary: openai.ReasoningSummaryAuto}
		params.Store = openai.Bool(false)
		params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	items := responses.ResponseInputParam{responses.ResponseInputItemParamOfMessage(q.text, responses.EasyInputMessageRoleUser)}
	if q.after != nil {
		items = append(items, as[responses.ResponseInputParam](t, q.after.asParam)...)
		for _, call := range q.after.calls {
			items = append(items, callOutput(call.id, q.result))
		}
	}
	params.Input.OfInputItemList = items
	response, err := completeResponse(ctx, t, c, params)
	if err != nil {
		return answer{}, err
	}

	a := answer{text: response.OutputText(), stop: string(response.Status)}
	if response.Status == responses.ResponseStatusIncomplete {
		a.stop = response.IncompleteDetails.Reason
	}
	a.usage = ledger.Usage{
		InputTokens:      response.Usage.InputTokens,
		OutputTokens:     response.Usage.OutputTokens,
		CacheReadTokens:  response.Usage.InputTokensDetails.CachedTokens,
		CacheWriteTokens: response.Usage.InputTokensDetails.CacheWriteTokens,
	}
	require.Equal(t, a.usage.TotalTokens(), response.Usage.TotalTokens)
	a.readOutput(response.Output)
	return a, nil
}

func (a *answer) readOutput(output []responses.ResponseOutputItemUnion) {
	var items responses.ResponseInputParam
	for _, item := range output {
		var param responses.ResponseInputItemUnionParam
		switch item := item.AsAny().(type) {
		case responses.ResponseOutputMessage:
			param.OfOutputMessage = new(item.ToParam())
		case responses.ResponseReasoningItem:
			param.OfReasoning = new(item.ToParam())
			for _, summary := range item.Summary {
				a.thought += summary.Text
			}
		case responses.ResponseFunctionToolCall:
			param.OfFunctionCall = new(item.ToParam())
			a.calls = append(a.calls, toolCall{item.CallID, item.Name, item.Arguments})
		case responses.ResponseFunctionWebSearch:
			param.OfWebSearchCall = new(item.ToParam())
			a.usage.Searches++
		}
		items = append(items, param)
	}
	a.asParam = items
}

func callOutput(id, result string) responses.ResponseInputItemUnionParam {
	item := responses.ResponseInputItemParamOfFunctionCallOutput(result)
	item.OfFunctionCallOutput.CallID = openai.String(id)
	return item
}

func completeResponse(ctx context.Context, t *testing.T, c connection, params responses.ResponseNewParams) (*responses.Response, error) {
	if !c.streamed {
		response, err := c.openai().Responses.New(ctx, params)
		checkFields(t, response)
		return response, err
	}
	stream := c.openai().Responses.NewStreaming(ctx, params)
	defer stream.Close()
	var whole responses.ResponseAccumulator
	var deltas string
	for n := int64(0); stream.Next(); n++ {
		event := stream.Current()
		checkFields(t, event)
		require.Equal(t, n, event.SequenceNumber)
		deltas += event.Delta

		// The accumulator is made for WebSockets, which carry the same events.
		var same responses.ResponsesServerEventUnion
		require.NoError(t, json.Unmarshal([]byte(event.RawJSON()), &same))
		require.NoError(t, whole.AddEvent(same))
	}
	if err := stream.Err(); err != nil {
		return nil, err
	}
	response, err := whole.ReconstructedResponse()
	require.NoError(t, err)
	var a answer
	a.readOutput(response.Output)
	said := a.thought + response.OutputText()
	for _, call := range a.calls {
		said += call.arguments
	}
	require.Equal(t, said, deltas)
	return response, nil
}

func askMessages(ctx context.Context, t *testing.T, c connection, q question) (answer, error) {
	params := anthropic.MessageNewParams{
		Model:     q.model,
		MaxTokens: q.maxTokens,
		Messages:  []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(q.text))},
	}
	if q.system != "" {
		params.System = []anthropic.TextBlockParam{{Text: q.system, CacheControl: anthropic.NewCacheControlEphemeralParam()}}
	}
	if q.offerSearch {
		schema := anthropic.ToolInputSchemaParam{Properties: searchSchema["properties"]}
		params.Tools = append(params.Tools, anthropic.ToolUnionParamOfTool(schema, "search"))
	}
	if q.offerWeb {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfWebSearchTool20250305: &anthropic.WebSearchTool20250305Param{}})
	}
	if q.reason {
		params.Thinking = anthropic.ThinkingConfigParamOfEnabled(1024)
	}
	if q.after != nil {
		var results []anthropic.ContentBlockParamUnion
		for _, call := range q.after.calls {
			results = append(results, anthropic.NewToolResultBlock(call.id, q.result, false))
		}
		params.Messages = append(params.Messages, as[anthropic.MessageParam](t, q.after.asParam), anthropic.NewUserMessage(results...))
	}
	message, err := completeMessage(ctx, t, c, params)
	if err != nil {
		return answer{}, err
	}

	a := answer{stop: string(message.StopReason), asParam: message.ToParam()}
	for _, block := range message.Content {
		a.text += block.Text
		a.thought += block.Thinking
		if block.Type == "tool_use" {
			a.calls = append(a.calls, toolCall{block.ID, block.Name, string(block.Input)})
		}
	}
	usage := message.Usage
	a.usage = ledger.Usage{
		// This API alone leaves cached tokens out of its input.
		InputTokens:      usage.InputTokens + usage.CacheReadInputTokens + usage.CacheCreationInputTokens,
		OutputTokens:     usage.OutputTokens,
		CacheReadTokens:  usage.CacheReadInputTokens,
		CacheWriteTokens: usage.CacheCreationInputTokens,
		Searches:         usage.ServerToolUse.WebSearchRequests,
	}
	return a, nil
}

func completeMessage(ctx context.Context, t *testing.T, c connection, params anthropic.MessageNewParams) (*anthropic.Message, error) {
	if !c.streamed {
		message, err := c.anthropic().Messages.New(ctx, params)
		checkFields(t, message)
		return message, err
	}
	stream := c.anthropic().Messages.NewStreaming(ctx, params)
	defer stream.Close()
	var whole anthropic.Message
	for stream.Next() {
		checkFields(t, stream.Current())
		require.NoError(t, whole.Accumulate(stream.Current()))
	}
	return &whole, stream.Err()
}

func askGemini(ctx context.Context, t *testing.T, c connection, q question) (answer, error) {
	config := &genai.GenerateContentConfig{MaxOutputTokens: int32(q.maxTokens)}
	if q.system != "" {
		config.SystemInstruction = genai.NewContentFromText(q.system, genai.RoleUser)
	}
	if q.offerSearch {
		search := &genai.FunctionDeclaration{Name: "search", ParametersJsonSchema: searchSchema}
		config.Tools = append(config.Tools, &genai.Tool{FunctionDeclarations: []*genai.FunctionDeclaration{search}})
	}
	if q.offerWeb {
		config.Tools = append(config.Tools, &genai.Tool{GoogleSearch: &genai.GoogleSearch{}})
	}
	if q.reason {
		config.ThinkingConfig = &genai.ThinkingConfig{ThinkingLevel: genai.ThinkingLevelLow, IncludeThoughts: true}
	}
	contents := genai.Text(q.text)
	if q.after != nil {
		results := &genai.Content{Role: genai.RoleUser}
		for _, call := range q.after.calls {
			result := &genai.FunctionResponse{ID: call.id, Name: call.name, Response: map[string]any{"output": q.result}}
			results.Parts = append(results.Parts, &genai.Part{FunctionResponse: result})
		}
		contents = append(contents, as[*genai.Content](t, q.after.asParam), results)
	}
	response, err := completeGemini(ctx, t, c, q.model, contents, config)
	if err != nil {
		return answer{}, err
	}

	require.Len(t, response.Candidates, 1)
	candidate := response.Candidates[0]
	a := answer{stop: string(candidate.FinishReason), asParam: candidate.Content}
	for _, part := range candidate.Content.Parts {
		switch call := part.FunctionCall; {
		case call != nil:
			arguments, err := json.Marshal(call.Args)
			require.NoError(t, err)
			a.calls = append(a.calls, toolCall{call.ID, call.Name, string(arguments)})
		case part.Thought:
			a.thought += part.Text
		default:
			a.text += part.Text
		}
	}
	usage := response.UsageMetadata
	a.usage = ledger.Usage{
		InputTokens: int64(usage.PromptTokenCount + usage.ToolUsePromptTokenCount),
		// This API alone leaves reasoning out of its output.
		OutputTokens:    int64(usage.CandidatesTokenCount + usage.ThoughtsTokenCount),
		CacheReadTokens: int64(usage.CachedContentTokenCount),
	}
	if grounding := candidate.GroundingMetadata; grounding != nil {
		a.usage.Searches = int64(len(grounding.WebSearchQueries))
	}
	require.EqualValues(t, a.usage.TotalTokens(), usage.TotalTokenCount)
	return a, nil
}

// completeGemini makes one reply of a stream: the last event, with the parts of all.
func completeGemini(ctx context.Context, t *testing.T, c connection, model string, contents []*genai.Content, config *genai.GenerateContentConfig) (*genai.GenerateContentResponse, error) {
	if !c.streamed {
		return c.genai(t).Models.GenerateContent(ctx, model, contents, config)
	}
	var last *genai.GenerateContentResponse
	var parts []*genai.Part
	for event, err := range c.genai(t).Models.GenerateContentStream(ctx, model, contents, config) {
		if err != nil {
			return nil, err
		}
		last = event
		parts = append(parts, event.Candidates[0].Content.Parts...)
	}
	require.NotNil(t, last)
	last.Candidates[0].Content.Parts = parts
	return last, nil
}

// A rejection is what an SDK's typed error says.
type rejection struct {
	status        int
	kind, message string
}

func rejectionOf(t *testing.T, err error) rejection {
	t.Helper()
	if e, ok := errors.AsType[*openai.Error](err); ok {
		checkFields(t, e)
		return rejection{e.StatusCode, e.Type, e.Message}
	}
	if e, ok := errors.AsType[genai.APIError](err); ok {
		return rejection{e.Code, e.Status, e.Message}
	}
	var e *anthropic.Error
	require.ErrorAs(t, err, &e)
	require.NotEmpty(t, e.RequestID)
	return rejection{e.StatusCode, string(e.Type()), e.Message}
}

func as[T any](t *testing.T, value any) T {
	t.Helper()
	typed, ok := value.(T)
	require.True(t, ok, "%T is no %T", value, typed)
	return typed
}
