package example

import (
	"context"
	"strings"

	"github.com/openai/openai-go/v3"
)

// thank has a model thank the team, and nobody reads what it says. This is the
// agent that only looks busy: BenchmarkAblate shows what it costs.
func (s *Service) thank(ctx context.Context, findings []string) error {
	if s.off(ctx, "thanks") {
		return nil
	}
	_, err := s.chat.New(as(ctx, "thanks"), openai.ChatCompletionNewParams{
		Model: "gpt-4.1",
		Messages: []openai.ChatCompletionMessageParamUnion{
			openai.SystemMessage("Thank the team for its findings."),
			openai.UserMessage("The findings:\n" + strings.Join(findings, "\n")),
		},
		MaxCompletionTokens: openai.Int(200),
	})
	return err
}
