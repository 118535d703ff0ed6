package otelflow

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/flowbench/flowbench/ledger"
)

// The keys of the labels that say what kind of call an entry is.
const (
	apiLabel      = "api"      // set by package meter
	providerLabel = "provider" // the conventions' name of whoever serves that API
)

const (
	invokeAgent = "invoke_agent"
	chat        = "chat"
)

// The meter names an API as VENDOR.KIND. These have the conventions' names for each part.
var (
	providers = map[string]string{
		"openai":    "openai",
		"anthropic": "anthropic",
		"bedrock":   "aws.bedrock",
		"gemini":    "gcp.gen_ai", // any of Google's endpoints: Vertex AI serves the same API
	}
	operations = map[string]string{
		"embeddings":   "embeddings",
		"completions":  "text_completion",
		"generate":     "generate_content",
		"interactions": "generate_content",
	}
)

// An operation is what is known of an attempt or a call at its start. All but the name
// may be empty.
type operation struct {
	name, provider string
	agent, model   string
}

func attemptOperation(e *ledger.Entry) operation {
	return operation{name: invokeAgent, provider: e.Labels[providerLabel], agent: labelOf(e, ledger.Agent), model: e.Model}
}

// callOperation takes a call of a kind that it does not know for a chat.
//
// The conventions require a provider on every call. It is never guessed from the model's name,
// since many providers sell the same model, and an import would bill at the guess's prices.
func callOperation(e *ledger.Entry) operation {
	vendor, kind, _ := strings.Cut(e.Labels[apiLabel], ".")
	op := attemptOperation(e)
	op.name = cmp.Or(operations[kind], chat)
	op.provider = cmp.Or(op.provider, providers[vendor], other)
	return op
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
