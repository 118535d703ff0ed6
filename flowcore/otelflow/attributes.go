package otelflow

import (
	"strings"

	"go.opentelemetry.io/otel/attribute"
)

// cacheWriteKey was gen_ai.usage.cache_creation.input_tokens up to version 1.41 of the conventions.
// They have since moved to open-telemetry/semantic-conventions-genai, which renamed it, and
// package semconv has no constant for the new name.
const cacheWriteKey attribute.Key = "gen_ai.usage.cache_write.input_tokens"

// other is the conventions' word for a value that is none of those they list.
const other = "_OTHER"

// What the conventions have no name for. "flowbench import" reads some of these, by
// the table in fixtures/trace/internal/dialect/flowcore.go.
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
