package example

import (
	"cmp"
	"context"
	"errors"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/flowcore/route"
)

// These put each SDK behind the router's port. Neither counts tokens: the SDK's HTTP client
// has ledger/meter as its transport, and the job's context tells that whom to bill.

const maxAnswerTokens = 1000

var errNoAnswer = errors.New("the reply has no answer")

// OpenAIModel returns the model of the profile's name.
func OpenAIModel(chat *openai.ChatCompletionService, p route.Profile) route.Model[string, string] {
	return blocking(p, func(ctx context.Context, prompt string) (string, error) {
		reply, err := chat.New(ctx, openai.ChatCompletionNewParams{
			Model:               p.Name,
			Messages:            []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)},
			MaxCompletionTokens: openai.Int(maxAnswerTokens),
		})
		if err != nil || len(reply.Choices) == 0 {
			return "", cmp.Or(err, errNoAnswer)
		}
		return reply.Choices[0].Message.Content, nil
	})
}

// AnthropicModel returns the model of the profile's name.
func AnthropicModel(messages *anthropic.MessageService, p route.Profile) route.Model[string, string] {
	return blocking(p, func(ctx context.Context, prompt string) (string, error) {
		reply, err := messages.New(ctx, anthropic.MessageNewParams{
			Model:     p.Name,
			Messages:  []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(prompt))},
			MaxTokens: maxAnswerTokens,
		})
		if err != nil || len(reply.Content) == 0 {
			return "", cmp.Or(err, errNoAnswer)
		}
		return reply.Content[0].Text, nil
	})
}

// blocking makes a model of a call that blocks, so that it suits either of flowcore's drivers.
func blocking(p route.Profile, ask func(ctx context.Context, prompt string) (string, error)) route.Model[string, string] {
	return route.Func(p, func(j flowcore.Job, prompt string) (answer string, err error) {
		err = j.Blocking(func(ctx context.Context) (err error) {
			answer, err = ask(ctx, prompt)
			return err
		})
		return answer, err
	})
}
