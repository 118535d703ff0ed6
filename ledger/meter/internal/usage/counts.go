package usage

import (
	"cmp"
	"strconv"

	"github.com/flowbench/flowbench/ledger"
	"github.com/flowbench/flowbench/ledger/meter/internal/scan"
)

// A counter is one of a provider's figures, whatever name it goes by.
type counter uint8

const (
	inputCount  counter = iota // has the cached tokens in it or not, as the API goes
	promptCount                // chat's name, which some servers give beside the other
	outputCount
	totalCount
	cacheReadCount
	cacheWriteCount
	shortWriteCount // of cacheWriteCount
	hourWriteCount  // of cacheWriteCount
	thoughtCount
	toolPromptCount
	searchCount
	counters
)

// counts are a provider's figures, as it gave them. Each API sets only some.
type counts [counters]int64

func (c *counts) cached() int64 { return c[cacheReadCount] + c[cacheWriteCount] }

// A report is the usage object that is being read. A stream may have many.
type report struct {
	counts
	hasInput bool // even if it is 0
	charge   charge
}

// usagePaths are those of a usage object in any API but Google's. The APIs share them
// because a gateway passes one provider's names on in another's format.
func usagePaths(at string) replyPaths {
	const (
		input  = "prompt_tokens_details|input_tokens_details|prompt_token_details."
		output = "completion_tokens_details|output_tokens_details."
		reads  = "cached_tokens|num_cached_tokens|cached_prompt_tokens|cache_read_tokens|cache_read_input_tokens|" +
			"prompt_cache_hit_tokens|cacheReadInputTokens|cacheReadInputTokenCount"
		writes = "cache_write_tokens|cache_write_input_tokens|cache_creation_tokens|cache_creation_input_tokens|" +
			"cacheWriteInputTokens|cacheWriteInputTokenCount"
		lifetimes = "cache_creation|cache_creation_token_details."
	)
	return under(at, chargePaths, iterationPaths, cacheDetailPaths, replyPaths{
		"":  (*Reply).endUsage,
		"*": (*Reply).noteUnknown,

		"input_tokens|inputTokens":                     (*Reply).setInput,
		"prompt_tokens":                                sets(promptCount),
		"output_tokens|completion_tokens|outputTokens": sets(outputCount),
		"total_tokens|totalTokens":                     sets(totalCount),
		"reasoning_tokens":                             sets(thoughtCount),
		output + "reasoning_tokens|thinking_tokens":    sets(thoughtCount),

		reads:          sets(cacheReadCount),
		input + reads:  sets(cacheReadCount),
		writes:         sets(cacheWriteCount),
		input + writes: sets(cacheWriteCount),

		lifetimes + "ephemeral_5m_input_tokens":         sets(shortWriteCount),
		input + lifetimes + "ephemeral_5m_input_tokens": sets(shortWriteCount),
		lifetimes + "ephemeral_1h_input_tokens":         sets(hourWriteCount),
		input + lifetimes + "ephemeral_1h_input_tokens": sets(hourWriteCount),

		"server_tool_use|server_tool_use_details.web_search_requests": sets(searchCount),
		"server_side_tool_usage_details.web_search_calls":             sets(searchCount), // xAI's
		"num_search_queries":          sets(searchCount), // Perplexity's
		input + "web_search_requests": sets(searchCount), // LiteLLM's

		"service_tier":  (*Reply).setTier,
		"speed":         (*Reply).setSpeed,
		"inference_geo": (*Reply).setRegion,

		// These have prices of their own.
		"citation_tokens|num_sources_used|prompt_audio_seconds": (*Reply).unpricedIfPositive,
		input + "audio_tokens|video_tokens":                     (*Reply).unpricedIfPositive,
		output + "audio_tokens|video_tokens|image_tokens":       (*Reply).unpricedIfPositive,
		input + "cache_write_tokens_details.ttl_12h_tokens":     (*Reply).unpricedIfPositive,

		// These are parts of the counts above, or cost nothing.
		"prompt_cache_miss_tokens|dram_cached_tokens|sram_cached_tokens|context_details": ignore,
		input + "text_tokens|image_tokens|cached_tokens_details":                         ignore,
		input + "cache_write_tokens_details.ttl_30m_tokens":                              ignore,
		output + "text_tokens|accepted_prediction_tokens|rejected_prediction_tokens":     ignore,
		"server_tool_use.web_fetch_requests|tool_search_requests":                        ignore,

		// These are no counts: timings, and others' guesses at the cost.
		"queue_time|prompt_time|completion_time|total_time|time_info|latency_checkpoint":     ignore,
		"time_to_first_token|total_latency|completion_tokens_per_sec|total_tokens_per_sec":   ignore,
		"estimated_cost|market_cost|pydantic_ai_gateway|fallback_credit|search_context_size": ignore,
	})
}

func ignore(*Reply, value) {}

// count returns v as a count, and notes if it cannot be one.
func (r *Reply) count(v value) int64 {
	count, ok := parseCount(v)
	if !ok {
		r.hasBadCount = true
	}
	return count
}

// sets takes the larger if a report gives a counter under two names, since one is often left at 0.
func sets(c counter) func(*Reply, value) {
	return func(r *Reply, v value) { r.report.counts[c] = max(r.report.counts[c], r.count(v)) }
}

func (r *Reply) setInput(v value) {
	r.report.counts[inputCount] = r.count(v)
	r.report.hasInput = v.Kind != scan.Null
}

// noteUnknown takes a member of the usage that has a name of no known meaning.
func (r *Reply) noteUnknown(v value) {
	if number, err := strconv.ParseFloat(string(v.Text), 64); err == nil && number != 0 {
		r.hasUnknown = true
	}
}

func (r *Reply) unpricedIfPositive(v value) {
	if count, _ := parseCount(v); count > 0 {
		r.unpriced = true
	}
}

func (r *Reply) unpricedIfPresent(v value) { r.unpriced = r.unpriced || isPresent(v) }

// endUsage passes over "usage": null, which a stream sends until it has figures. A plain
// reply has only one usage, so a cut after it loses nothing.
func (r *Reply) endUsage(v value) {
	if v.Kind != scan.Object {
		return
	}
	r.takeReport()
	r.reported = true
	r.event.hasUsage = true
	if r.framing == oneObject && r.hasCounts() {
		r.final = true
	}
}

// takeReport lets a report's counts replace the earlier ones, even if they are lower: counts
// are cumulative, and some servers correct theirs at the end. A zero replaces nothing,
// since servers also write it for a count that they do not have.
func (r *Reply) takeReport() {
	defer func() { r.report = report{} }()
	report := &r.report
	if report.charge.isGiven && (report.counts != counts{} || report.charge.dollars > 0) {
		r.charge = report.charge
	}
	if report.counts == (counts{}) {
		return
	}
	if r.fromHeaders {
		r.counts = counts{}
	}
	r.fromHeaders, r.ofOneChoice = false, false
	r.lastOutput = report.counts[outputCount]
	report.counts[cacheWriteCount] = max(report.counts[cacheWriteCount], report.counts[shortWriteCount]+report.counts[hourWriteCount])
	if report.hasInput && report.cached() > r.counts.cached() {
		r.counts[inputCount] = 0 // that zero is meant: the whole prompt turned out to be cached
	}
	r.counts[totalCount] = 0 // it is the sum of its own report only
	for c, count := range report.counts {
		r.counts[c] = cmp.Or(count, r.counts[c])
	}
}

// usage returns the counts in the ledger's terms.
func (r *Reply) usage() ledger.Usage {
	u := r.request.api.usage(&r.counts).Add(r.iterations.extra)
	u.Searches = cmp.Or(u.Searches, r.searches)
	return u
}

func (r *Reply) hasCounts() bool { return r.usage().TotalTokens() > 0 }

// usageOf returns the counts that mean the same in every API, with an input and an output.
func (c *counts) usageOf(input, output int64) ledger.Usage {
	return ledger.Usage{
		InputTokens:        input,
		OutputTokens:       output,
		CacheReadTokens:    c[cacheReadCount],
		CacheWriteTokens:   c[cacheWriteCount],
		CacheWrite1hTokens: min(c[hourWriteCount], c[cacheWriteCount]),
		Searches:           c[searchCount],
	}
}

// openAIUsage expects the input to include the cache, and the output the reasoning.
// Servers that imitate the APIs leave either out, and then the total has more than the two.
func openAIUsage(c *counts) ledger.Usage {
	input, output := cmp.Or(c[promptCount], c[inputCount]), c[outputCount]
	surplus := c[totalCount] - input - output
	explains := func(tokens int64) bool {
		return tokens > 0 && (surplus == tokens && surplus != c[thoughtCount] || surplus == tokens+c[thoughtCount])
	}
	switch {
	case explains(c.cached()):
		input += c.cached()
	case explains(c[cacheWriteCount]):
		input += c[cacheWriteCount]
	case c.cached() > input: // they cannot be part of it, whatever the total says
		input += c.cached()
	}
	if input > 0 {
		output = max(output, c[totalCount]-input)
	}
	return c.usageOf(input, output)
}

// isAmbiguous reports whether the cache's writes lie outside the prompt, and nothing
// tells whether its reads do.
func (c *counts) isAmbiguous() bool {
	prompt, read := c[promptCount], c[cacheReadCount]
	return 0 < read && read <= prompt && prompt < c.cached() && c[totalCount] <= prompt+c[outputCount]
}

// anthropicUsage adds the cached tokens, which Anthropic and Bedrock leave out of the input.
func anthropicUsage(c *counts) ledger.Usage {
	if c[inputCount] == 0 && c[promptCount] > 0 {
		return openAIUsage(c)
	}
	return c.usageOf(c[inputCount]+c.cached(), c[outputCount])
}

// A share is the current element of a breakdown, such as {"modality": "TEXT", "tokenCount": 5}.
type share struct {
	name  string
	count int64
}

// breakdownPaths are those of a breakdown. end is given each share whose count is not zero.
func breakdownPaths(at, name, count string, end func(*Reply, share)) replyPaths {
	return under(at, replyPaths{
		name:  func(r *Reply, v value) { setName(&r.share.name, v) },
		count: func(r *Reply, v value) { r.share.count, _ = parseCount(v) },
		"": func(r *Reply, _ value) {
			if r.share.count > 0 {
				end(r, r.share)
			}
			r.share = share{}
		},
	})
}

// embeddingUsage allows for servers that give only one of the counts.
func embeddingUsage(c *counts) ledger.Usage {
	return ledger.Usage{InputTokens: cmp.Or(max(c[promptCount], c[totalCount]), c[inputCount])}
}
