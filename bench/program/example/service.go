// Package example is a small research service on OpenAI's and Anthropic's SDKs.
// A planner splits a question into topics, a worker searches for each, a judge
// checks each finding, and one more agent says thanks.
//
// It is there to be copied, and its API is no promise. The service knows nothing
// of benchmarks: bench_test.go measures it through the fields of its Config.
package example

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"golang.org/x/sync/errgroup"

	"github.com/flowbench/flowbench/ledger"
)

// retries is how often the SDKs send a call again, after a refusal or a failure.
// Their default of 2 is too few here: workers that are refused together come back together.
const retries = 20

// An Endpoint is where a provider is, and the key to it.
type Endpoint struct{ URL, Key string }

// Config is all that the service takes from outside. Only Shown and Off may be left out.
type Config struct {
	Client            *http.Client
	OpenAI, Anthropic Endpoint

	// Search returns the passages that match a query.
	Search func(ctx context.Context, query string) (string, error)

	// Shown is called as each finding passes, which is when a page would show it.
	Shown func(ctx context.Context)

	// Off reports whether to do without an agent: planner, worker, judge or thanks.
	Off func(ctx context.Context, agent string) bool
}

// A Service answers questions. It is safe for concurrent use.
type Service struct {
	chat      openai.ChatCompletionService
	responses responses.ResponseService
	anthropic anthropic.Client
	search    func(ctx context.Context, query string) (string, error)
	shown     func(ctx context.Context)
	off       func(ctx context.Context, agent string) bool
}

// New returns a service. Addresses and keys come from c, never from the environment.
func New(c Config) *Service {
	if c.Shown == nil {
		c.Shown = func(context.Context) {}
	}
	if c.Off == nil {
		c.Off = func(context.Context, string) bool { return false }
	}
	// openai.NewClient would read the environment. Its services, made one by one, do not.
	openaiOptions := []openaioption.RequestOption{
		openaioption.WithHTTPClient(c.Client),
		openaioption.WithBaseURL(c.OpenAI.URL),
		openaioption.WithAPIKey(c.OpenAI.Key),
		openaioption.WithMaxRetries(retries),
	}
	return &Service{
		chat:      openai.NewChatCompletionService(openaiOptions...),
		responses: responses.NewResponseService(openaiOptions...),
		anthropic: anthropic.NewClient(
			anthropicoption.WithoutEnvironmentDefaults(),
			anthropicoption.WithHTTPClient(c.Client),
			anthropicoption.WithBaseURL(c.Anthropic.URL),
			anthropicoption.WithAPIKey(c.Anthropic.Key),
			anthropicoption.WithMaxRetries(retries),
		),
		search: c.Search,
		shown:  c.Shown,
		off:    c.Off,
	}
}

// Answer returns the findings that the judge has passed, in the planner's order.
func (s *Service) Answer(ctx context.Context, question string) ([]string, error) {
	topics, err := s.plan(ctx, question)
	if err != nil {
		return nil, fmt.Errorf("planner: %w", err)
	}

	findings := make([]string, len(topics))
	group, groupCtx := errgroup.WithContext(ctx)
	for i, topic := range topics {
		group.Go(func() (err error) {
			findings[i], err = s.research(groupCtx, question, topic)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	findings = slices.DeleteFunc(findings, func(finding string) bool { return finding == "" })

	if err := s.thank(ctx, findings); err != nil {
		return nil, fmt.Errorf("thanks: %w", err)
	}
	return findings, nil
}

// research returns a finding on the topic, or "" if there is none that passes.
func (s *Service) research(ctx context.Context, question, topic string) (string, error) {
	brief := fmt.Sprintf("Question: %s\nTopic: %s", question, topic)
	finding, err := s.work(ctx, brief)
	if err != nil {
		return "", fmt.Errorf("worker: %w", err)
	}
	if finding == "" {
		return "", nil
	}
	passed, err := s.judge(ctx, brief, finding)
	if err != nil {
		return "", fmt.Errorf("judge: %w", err)
	}
	if !passed {
		return "", nil
	}
	s.shown(ctx)
	return finding, nil
}

// as names the agent that makes the calls under ctx. A meter bills by that name
// in production, and a benchmark reports by it.
func as(ctx context.Context, agent string) context.Context {
	return ledger.WithLabel(ctx, ledger.Agent, agent)
}
