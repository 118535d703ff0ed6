package example

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/openai/openai-go/v3"
)

const (
	workerPrompt = "Research the topic with the search tool. Then report one finding in a short paragraph, and name its source in square brackets."
	maxTurns     = 4
)

var searchTool = openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
	Name:        "search",
	Description: openai.String("Find passages in the company's documents."),
	Parameters: openai.FunctionParameters{
		"type":       "object",
		"properties": map[string]any{"query": map[string]string{"type": "string"}},
		"required":   []string{"query"},
	},
})

// work lets the model search until it reports a finding. With no worker there is none.
func (s *Service) work(ctx context.Context, brief string) (string, error) {
	if s.off(ctx, "worker") {
		return "", nil
	}
	ctx = as(ctx, "worker")
	messages := []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(workerPrompt), openai.UserMessage(brief)}
	for range maxTurns {
		reply, err := s.turn(ctx, messages)
		if err != nil {
			return "", err
		}
		if len(reply.ToolCalls) == 0 {
			return reply.Content, nil
		}
		messages = append(messages, reply.ToParam())
		for _, call := range reply.ToolCalls {
			result, err := s.useTool(ctx, call.Function.Name, call.Function.Arguments)
			if err != nil {
				return "", err
			}
			messages = append(messages, openai.ToolMessage(result, call.ID))
		}
	}
	return "", fmt.Errorf("no finding after %d turns", maxTurns)
}

// turn streams the model's next message.
func (s *Service) turn(ctx context.Context, messages []openai.ChatCompletionMessageParamUnion) (openai.ChatCompletionMessage, error) {
	stream := s.chat.NewStreaming(ctx, openai.ChatCompletionNewParams{
		Model:               "gpt-4.1-mini",
		Messages:            messages,
		Tools:               []openai.ChatCompletionToolUnionParam{searchTool},
		MaxCompletionTokens: openai.Int(600),
		// Without this a stream reports no usage, and a meter has to guess.
		StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	})
	defer stream.Close()

	var completion openai.ChatCompletionAccumulator
	for stream.Next() {
		completion.AddChunk(stream.Current())
	}
	if err := stream.Err(); err != nil {
		return openai.ChatCompletionMessage{}, err
	}
	if len(completion.Choices) == 0 {
		return openai.ChatCompletionMessage{}, errors.New("the stream had no message")
	}
	return completion.Choices[0].Message, nil
}

// useTool returns what to tell the model. A call that the model got wrong is no
// error: it is told so, and can try again.
func (s *Service) useTool(ctx context.Context, name, arguments string) (string, error) {
	var input struct{ Query string }
	understood := json.Unmarshal([]byte(arguments), &input) == nil
	if name != "search" || !understood || input.Query == "" {
		return `The only tool is search, and it takes {"query": "..."}.`, nil
	}
	passages, err := s.search(ctx, input.Query)
	if err != nil {
		return "", fmt.Errorf("search: %w", err)
	}
	return passages, nil
}
