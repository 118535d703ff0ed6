package otelflow

import (
	"cmp"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/flowbench/flowbench/ledger"
)

// The keys of the labels that say what kind of call an entry is.
const (
	apiLabel      = "api"      // set by package meter
	providerLabel = "provider" // set by the user, as many providers serve OpenAI's API
)

const (
	invokeAgent = "invoke_agent"
	chat        = "chat"
	embeddings  = "embeddings"
)

// apis has the conventions' names for each of the meter's.
var apis = map[string]struct{ operation, provider string }{
	"openai.chat":        {chat, "openai"},
	"openai.responses":   {chat, "openai"},
	"openai.embeddings":  {embeddings, "openai"},
	"anthropic.messages": {chat, "anthropic"},
	"gemini.generate":    {"generate_content", "gcp.gemini"},
}

// An operation is what is known of an attempt or a call at its start. All but the name
// may be empty.
type operation struct {
	name, provider string
	agent, model   string
}

func attemptOperation(e *ledger.Entry) operation {
	op := callOperation(e)
	op.name = invokeAgent
	return op
}

// callOperation takes a call through an API that it does not know for a chat.
func callOperation(e *ledger.Entry) operation {
	api := apis[e.Labels[apiLabel]]
	return operation{
		name:     cmp.Or(api.operation, chat),
		provider: cmp.Or(e.Labels[providerLabel], api.provider),
		agent:    labelOf(e, ledger.Agent),
		model:    e.Model,
	}
}

func (op operation) spanName() string {
	subject := op.model
	if op.name == invokeAgent {
		subject = op.agent
	}
	if subject == "" {
		return op.name
	}
	return op.name + " " + validText(subject)
}

func (op operation) attributes() attributes {
	a := make(attributes, 0, 8) // with room for what a metric adds
	a.addText(semconv.GenAIOperationNameKey, op.name)
	a.addText(semconv.GenAIProviderNameKey, op.provider)
	a.addText(semconv.GenAIAgentNameKey, op.agent)
	a.addText(semconv.GenAIRequestModelKey, op.model)
	return a
}

// labelOf returns what [ledger.Ledger.By] groups e under.
func labelOf(e *ledger.Entry, key string) string {
	switch key {
	case ledger.Task:
		return e.Task
	case ledger.Agent:
		return cmp.Or(e.Agent, e.Labels[key])
	case ledger.Model:
		return cmp.Or(e.Model, e.Labels[key])
	}
	return e.Labels[key]
}

func labelKey(key string) attribute.Key { return attribute.Key(labelPrefix + validText(key)) }
