package example

import (
	"context"
	"fmt"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
)

const (
	plannerPrompt = "Split the question into at most three topics that can be researched apart. Write one on each line, and nothing else."
	maxTopics     = 3
)

// plan splits a question into topics. With no planner, the question is the one topic.
func (s *Service) plan(ctx context.Context, question string) ([]string, error) {
	if s.off(ctx, "planner") {
		return []string{question}, nil
	}
	response, err := s.responses.New(as(ctx, "planner"), responses.ResponseNewParams{
		Model:           "gpt-4.1",
		Instructions:    openai.String(plannerPrompt),
		Input:           responses.ResponseNewParamsInputUnion{OfString: openai.String(question)},
		MaxOutputTokens: openai.Int(300),
	})
	if err != nil {
		return nil, err
	}

	var topics []string
	for line := range strings.Lines(response.OutputText()) {
		topic := strings.TrimSpace(line)
		if topic != "" && len(topics) < maxTopics {
			topics = append(topics, topic)
		}
	}
	if len(topics) == 0 {
		return nil, fmt.Errorf("no topics in a response that is %s", response.Status)
	}
	return topics, nil
}
