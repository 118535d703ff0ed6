package usage

import (
	"regexp"
	"slices"
	"strings"

	"github.com/flowbench/flowbench/ledger"
)

// A quota is the way in which a provider's rate limit counts tokens. It returns the
// Estimate and the Counted of a [ledger.Call].
type quota func(*Request) (estimate ledger.Usage, counted func(ledger.Usage) ledger.Usage)

// quota goes by the host if that is known, since a host has one rule for all the APIs
// that it speaks. Any other is taken to stand in front of the API's vendor.
func (r *Request) quota() quota {
	switch {
	case r.hostIs("api.anthropic.com"):
		return anthropicQuota
	case r.hostIs(geminiHost):
		return geminiQuota
	case r.onAzure():
		return azureQuota
	case strings.HasPrefix(r.host, "bedrock-runtime"):
		return bedrockQuota
	case slices.ContainsFunc(otherProviders, r.hostIs) && strings.HasPrefix(r.api.name, "openai."):
		return usageQuota
	}
	return r.api.quota
}

// otherProviders speak OpenAI's APIs for models and limits of their own.
var otherProviders = []string{
	"openrouter.ai", "googleapis.com", "x.ai", "mistral.ai", "groq.com", "deepseek.com", "together.xyz", "together.ai", "fireworks.ai",
}

// usageQuota counts what was really used. Until that is known, it holds the request's limit.
func usageQuota(r *Request) (ledger.Usage, func(ledger.Usage) ledger.Usage) {
	return ledger.Usage{InputTokens: tokensIn(r.textBytes), OutputTokens: r.outputLimit(likelyOutput)}, nil
}

// openAIQuota follows OpenAI's guide to rate limits: a request counts as the larger of
// max_tokens and an estimate from its characters, even if it is unsuccessful.
func openAIQuota(r *Request) (ledger.Usage, func(ledger.Usage) ledger.Usage) {
	return upFront(r, max(tokensIn(r.textBytes), r.outputLimit(0)))
}

// azureQuota follows Azure's "Manage Azure OpenAI quota": as a request is received, its
// prompt, max_tokens and best_of are all counted.
func azureQuota(r *Request) (ledger.Usage, func(ledger.Usage) ledger.Usage) {
	return upFront(r, tokensIn(r.textBytes)+r.outputLimit(0))
}

// upFront counts tokens, whatever becomes of the call. Neither guide says what is counted
// for a request with no limit, so there real usage is the best guess.
func upFront(r *Request, tokens int64) (ledger.Usage, func(ledger.Usage) ledger.Usage) {
	if r.limit == 0 {
		return usageQuota(r)
	}
	return ledger.Usage{Tokens: tokens}, func(ledger.Usage) ledger.Usage { return ledger.Usage{Tokens: tokens} }
}

// anthropicQuota follows Anthropic's guide to rate limits: input and output have limits
// of their own, and max_tokens plays no part. Cache reads count only on Haiku 3.5 and older.
func anthropicQuota(r *Request) (ledger.Usage, func(ledger.Usage) ledger.Usage) {
	estimate := ledger.Usage{InputTokens: tokensIn(r.textBytes), OutputTokens: min(r.outputLimit(likelyOutput), likelyOutput)}
	if strings.Contains(r.model, "claude-3-") && !strings.Contains(r.model, "claude-3-7") {
		return estimate, nil
	}
	return estimate, withoutCacheReads
}

func withoutCacheReads(used ledger.Usage) ledger.Usage {
	return ledger.Usage{InputTokens: max(used.InputTokens-used.CacheReadTokens, 0), OutputTokens: used.OutputTokens}
}

// geminiQuota follows Gemini's guide to rate limits, whose one limit on tokens is for input.
func geminiQuota(r *Request) (ledger.Usage, func(ledger.Usage) ledger.Usage) {
	return ledger.Usage{InputTokens: tokensIn(r.textBytes)}, func(used ledger.Usage) ledger.Usage {
		return ledger.Usage{InputTokens: used.InputTokens}
	}
}

// bedrockQuota follows "How tokens are counted in Amazon Bedrock": the input and max_tokens
// are held at the start. At the end cache reads do not count, and output may count several times.
func bedrockQuota(r *Request) (ledger.Usage, func(ledger.Usage) ledger.Usage) {
	estimate, _ := usageQuota(r)
	rate := burndownRate(r.model)
	return estimate, func(used ledger.Usage) ledger.Usage {
		used.OutputTokens *= rate
		return withoutCacheReads(used)
	}
}

// burndownRates are from the same page. The first that matches applies.
var burndownRates = []struct {
	models *regexp.Regexp
	rate   int64
}{
	{regexp.MustCompile(`claude-[a-z]+-4-8`), 15},
	{regexp.MustCompile(`claude-[a-z]+-[5-9]|gpt-5[.-]6`), 10},
	{regexp.MustCompile(`claude`), 5},
}

func burndownRate(model string) int64 {
	for _, b := range burndownRates {
		if b.models.MatchString(model) {
			return b.rate
		}
	}
	return 1
}
