package example

import (
	"context"
	_ "embed"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
)

// The rubric is most of the judge's input, so it is cached. That works only while
// it is the same in every call: a date or a name in it would make each one a miss.
//
//go:embed rubric.txt
var rubric string

// judge reports whether a finding may be shown. With no judge, all may.
func (s *Service) judge(ctx context.Context, brief, finding string) (bool, error) {
	if s.off(ctx, "judge") {
		return true, nil
	}
	message, err := s.anthropic.Messages.New(as(ctx, "judge"), anthropic.MessageNewParams{
		Model:     anthropic.ModelClaudeSonnet5,
		MaxTokens: 200,
		System:    []anthropic.TextBlockParam{{Text: rubric, CacheControl: anthropic.NewCacheControlEphemeralParam()}},
		Messages:  []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(brief + "\nFinding: " + finding))},
	})
	if err != nil {
		return false, err
	}
	for _, block := range message.Content {
		if block.Type == "text" {
			return strings.HasPrefix(block.Text, "PASS"), nil
		}
	}
	return false, nil
}
