package otelflow

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

// cacheWriteKey was gen_ai.usage.cache_creation.input_tokens up to version 1.41 of the conventions.
// They have since moved to open-telemetry/semantic-conventions-genai, which renamed it, and
// package semconv has no constant for the new name.
const cacheWriteKey attribute.Key = "gen_ai.usage.cache_write.input_tokens"

// other is the conventions' word for a value that is none of those they list.
const other = "_OTHER"

// What the conventions have no name for. "flowbench import" reads some of these, by
// its table for flowcore in fixtures/trace/internal/dialect/frameworks.go.
const (
	stageKey        attribute.Key = "flowbench.stage"
	taskKey         attribute.Key = "flowbench.task"
	packetKey       attribute.Key = "flowbench.packet"
	attemptKey      attribute.Key = "flowbench.attempt"
	serialKey       attribute.Key = "flowbench.serial"
	parentSerialKey attribute.Key = "flowbench.parent_serial"
	outcomeKey      attribute.Key = "flowbench.outcome"
	costKey         attribute.Key = "flowbench.cost_nanousd"
	valueKey        attribute.Key = "flowbench.value"
	valueLabelKey   attribute.Key = "flowbench.value_label"
	unsplitKey      attribute.Key = "flowbench.usage.tokens"
	messagesKey     attribute.Key = "flowbench.usage.messages"
	cacheWrite1hKey attribute.Key = "flowbench.usage.cache_write_1h_tokens"
	searchesKey     attribute.Key = "flowbench.usage.searches"

	byHandKey    attribute.Key = "flowbench.by_hand"
	estimatedKey attribute.Key = "flowbench.estimated"
	unmeteredKey attribute.Key = "flowbench.unmetered"
	unpricedKey  attribute.Key = "flowbench.unpriced"
	statedKey    attribute.Key = "flowbench.stated"
	refusedKey   attribute.Key = "flowbench.refused"
	retriedKey   attribute.Key = "flowbench.retried"
	rejectedKey  attribute.Key = "flowbench.rejected"

	labelPrefix = "flowbench.label."
)

// attributes is a list that leaves out what is empty, false or zero, unless it is given to add.
type attributes []attribute.KeyValue

func (a *attributes) add(pair attribute.KeyValue) { *a = append(*a, pair) }

func (a *attributes) addText(key attribute.Key, text string) {
	if text != "" {
		a.add(key.String(validText(text)))
	}
}

func (a *attributes) addCount(key attribute.Key, count int64) {
	if count > 0 {
		a.add(key.Int64(count))
	}
}

func (a *attributes) addFlag(key attribute.Key, set bool) {
	if set {
		a.add(key.Bool(true))
	}
}

// validText guards against names that come from a request. OTLP cannot encode a string
// that is not UTF-8, and the whole batch would be lost with it.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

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
	return operation{name: invokeAgent, provider: e.Labels[providerLabel], agent: e.Label(ledger.Agent), model: e.Model}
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

func labelKey(key string) attribute.Key { return attribute.Key(labelPrefix + validText(key)) }

// earned returns an attempt's value as a ledger would settle it, since a run need not have one.
func earned(e *ledger.Entry) int64 {
	if e.Outcome != ledger.Completed || e.Rejected {
		return 0
	}
	return max(0, e.Value)
}

// errorType returns one of a few fixed words, or "" if the entry completed. The error's
// own text is never reported, since a provider's may quote the prompt.
func errorType(e *ledger.Entry, err error) string {
	switch {
	case e.Outcome == ledger.Completed:
		return ""
	case e.Refused:
		return "refused"
	case errors.As(err, new(*flowcore.PanicError)):
		return "panic"
	case errors.Is(err, flowcore.ErrBudget):
		return "budget"
	case errors.Is(err, ledger.ErrCap):
		return "cap"
	case errors.Is(err, flowcore.ErrTimeout), errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	case e.Outcome == ledger.Cancelled:
		return "cancelled"
	}
	return other
}
