package wire

import "github.com/flowbench/flowbench/ledger/meter/internal/jsonscan"

const interactionsName = "gemini.interactions"

// An interactions stream ends with an event that holds the interaction and its usage.
// The names are those of genai's package interactions/models/interactions.
var geminiInteractions = &api{
	name:  interactionsName,
	usage: geminiUsage,
	quota: geminiQuota,
	request: jsonscan.NewSchema(anyRequest, toolPaths("tools"),
		contentPaths("input"), contentPaths("input.content|result"), requestPaths{
			"model":        (*Request).setModel,
			"agent":        (*Request).setAgent,
			"stream":       (*Request).setStream,
			"service_tier": (*Request).setTier,
			"environment":  (*Request).noteUnbounded,

			"generation_config.max_output_tokens": (*Request).setLimit,
			"response_modalities":                 (*Request).noteOutputMedium,
			"response_format.type":                (*Request).noteOutputMedium,

			"previous_interaction_id|cached_content|continuation_token": (*Request).noteStored,
		}),
	reply: jsonscan.NewSchema(anyReply, errorPaths, interactionPaths, under("interaction", interactionPaths), replyPaths{
		"event_type": (*Reply).setEventType,
		"status":     (*Reply).setStatus,

		"delta.text|arguments":       (*Reply).addText,
		"delta.content.text":         (*Reply).addText,
		"steps.content|summary.text": (*Reply).addText,
		"steps.arguments":            (*Reply).addArguments,
	}),
}

func contentPaths(at string) requestPaths {
	return partPaths(at, []string{"type|mime_type"}, "data", "uri")
}

// setAgent takes an agent in place of a model. It runs until it is done, with tools of its own.
func (r *Request) setAgent(v value) {
	r.setModel(v)
	r.noteUnbounded(v)
}

var interactionPaths = join(
	replyPaths{"model": (*Reply).setModel, "service_tier": (*Reply).setTier},
	under("usage",
		linePaths("input_tokens_by_modality", "modality", "tokens", (*Reply).noteInputMedium),
		linePaths("output_tokens_by_modality", "modality", "tokens", (*Reply).noteOutputMedium),
		linePaths("grounding_tool_count", "type", "count", (*Reply).noteGrounding),
		replyPaths{
			"":  (*Reply).endUsage,
			"*": (*Reply).noteUnknown,

			"total_input_tokens":    sets(promptCount),
			"total_cached_tokens":   sets(cacheReadCount),
			"total_output_tokens":   sets(outputCount),
			"total_tool_use_tokens": sets(toolPromptCount),
			"total_thought_tokens":  sets(thoughtCount),

			"total_tokens|initial_input_tokens|cached_tokens_by_modality|tool_use_tokens_by_modality": ignore,
		}))

func (r *Reply) noteGrounding(l line) {
	if l.name == "google_search" {
		r.searches = r.billedQueries(l.count)
	} else {
		r.unpriced = true
	}
}
