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

	"github.com/flowbench/flowbench/ledger"
)

// A question is a request in the terms that the three APIs share.
type question struct {
	model        string
	system, text string
	maxTokens    int64
	offerSearch  bool
	// If set, the request goes on with this answer's tool call, and its result.
	after  *answer
	result string
}

// An answer is what an SDK made of a reply.
type answer struct {
	text                    string
	tool, arguments, callID string
	stop                    string // in the API's own word
	usage                   ledger.Usage
	// asParam is the reply as the SDK would send it back in the next request.
	asParam any
}

// A connection is how a client reaches the provider.
type connection struct {
	client   *http.Client
	url      string
	streamed bool
	retries  int
}

// An api asks through one SDK. It fails the test if a reply lacks a required field.
type api struct {
	name string
	ask  func(ctx context.Context, t *testing.T, c connection, q question) (answer, error)
	// Its words for the three ways in which a reply ends.
	finished, calledTool, truncated string
}

var apis = []api{
	{"chat", askChat, "stop", "tool_calls", "length"},
	{"responses", askResponses, "completed", "completed", "max_output_tokens"},
	{"messages", askMessages, "end_turn", "tool_use", "max_tokens"},
}

var searchSchema = map[string]any{"type": "object", "properties": map[string]any{"query": map[string]any{"type": "string"}}}

func (c connection) openai() *openai.Client {
	options := []openaioption.RequestOption{
		openaioption.WithHTTPClient(c.client),
		openaioption.WithBaseURL(c.url + "/v1"),
		openaioption.WithAPIKey("dummy"),
		openaioption.WithMaxRetries(c.retries),
	}
	// Not NewClient, which would read the environment.
	return &openai.Client{Chat: openai.NewChatService(options...), Responses: responses.NewResponseService(options...)}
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

func askChat(ctx context.Context, t *testing.T, c connection, q question) (answer, error) {
	params := openai.ChatCompletionNewParams{Model: q.model, MaxCompletionTokens: openai.Int(q.maxTokens)}
	if q.system != "" {
		params.Messages = append(params.Messages, openai.SystemMessage(q.system))
	}
	params.Messages = append(params.Messages, openai.UserMessage(q.text))
	if q.offerSearch {
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "search", Parameters: searchSchema}))
	}
	if q.after != nil {
		call := as[openai.ChatCompletionMessageParamUnion](t, q.after.asParam)
		params.Messages = append(params.Messages, call, openai.ToolMessage(q.result, q.after.callID))
	}
	completion, err := completeChat(ctx, t, c, params)
	if err != nil {
		return answer{}, err
	}

	require.Len(t, completion.Choices, 1)
	message := completion.Choices[0].Message
	a := answer{text: message.Content, stop: completion.Choices[0].FinishReason, asParam: message.ToParam()}
	for _, call := range message.ToolCalls {
		a.tool = call.Function.Name
		a.arguments = call.Function.Arguments
		a.callID = call.ID
	}
	a.usage = ledger.Usage{
		InputTokens:      completion.Usage.PromptTokens,
		OutputTokens:     completion.Usage.CompletionTokens,
		CacheReadTokens:  completion.Usage.PromptTokensDetails.CachedTokens,
		CacheWriteTokens: completion.Usage.PromptTokensDetails.CacheWriteTokens,
	}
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
	items := responses.ResponseInputParam{responses.ResponseInputItemParamOfMessage(q.text, responses.EasyInputMessageRoleUser)}
	if q.after != nil {
		call := as[responses.ResponseFunctionToolCallParam](t, q.after.asParam)
		result := responses.ResponseInputItemParamOfFunctionCallOutput(q.result)
		result.OfFunctionCallOutput.CallID = openai.String(q.after.callID)
		items = append(items, responses.ResponseInputItemUnionParam{OfFunctionCall: &call}, result)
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
	for _, item := range response.Output {
		if call, ok := item.AsAny().(responses.ResponseFunctionToolCall); ok {
			a.tool = call.Name
			a.arguments = call.Arguments
			a.callID = call.CallID
			a.asParam = call.ToParam()
		}
	}
	a.usage = ledger.Usage{
		InputTokens:      response.Usage.InputTokens,
		OutputTokens:     response.Usage.OutputTokens,
		CacheReadTokens:  response.Usage.InputTokensDetails.CachedTokens,
		CacheWriteTokens: response.Usage.InputTokensDetails.CacheWriteTokens,
	}
	require.Equal(t, a.usage.TotalTokens(), response.Usage.TotalTokens)
	return a, nil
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
	require.Len(t, response.Output, 1)
	require.Equal(t, response.OutputText()+response.Output[0].AsFunctionCall().Arguments, deltas)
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
	if q.after != nil {
		result := anthropic.NewUserMessage(anthropic.NewToolResultBlock(q.after.callID, q.result, false))
		params.Messages = append(params.Messages, as[anthropic.MessageParam](t, q.after.asParam), result)
	}
	message, err := completeMessage(ctx, t, c, params)
	if err != nil {
		return answer{}, err
	}

	a := answer{stop: string(message.StopReason), asParam: message.ToParam()}
	for _, block := range message.Content {
		a.text += block.Text
		if block.Type == "tool_use" {
			a.tool = block.Name
			a.arguments = string(block.Input)
			a.callID = block.ID
		}
	}
	usage := message.Usage
	a.usage = ledger.Usage{
		// This API alone leaves cached tokens out of its input.
		InputTokens:      usage.InputTokens + usage.CacheReadInputTokens + usage.CacheCreationInputTokens,
		OutputTokens:     usage.OutputTokens,
		CacheReadTokens:  usage.CacheReadInputTokens,
		CacheWriteTokens: usage.CacheCreationInputTokens,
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
