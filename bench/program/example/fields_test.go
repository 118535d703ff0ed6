package example_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The Go SDKs accept almost any JSON, where those of other languages do not. But
// OpenAI's and Anthropic's types are generated from the APIs' specifications: tags say
// which fields are required, and each struct's JSON field records what came.

// presence is respjson.Field, of either SDK.
type presence interface {
	Valid() bool
	Raw() string
}

// Where the real APIs' replies differ from the SDKs' types, the provider follows the replies.
var (
	// sentAnyway are keys that the SDKs lack.
	sentAnyway = []string{
		"responses.Response.store", "responses.Response.billing", "responses.Response.frequency_penalty",
		"responses.Response.presence_penalty", "openai.ChatCompletionChunkChoiceDelta.annotations",
	}
	// leftOut are fields that the SDKs require.
	leftOut = []string{
		"responses.Response.AccessPrograms", "responses.ResponseUsageInputTokensDetails.CacheWriteTokens",
		"anthropic.Message.Container", "anthropic.Message.Diagnostics", "anthropic.Message.StopDetails",
		"anthropic.MessageDeltaEventDelta.Container", "anthropic.MessageDeltaEventDelta.StopDetails",
		"anthropic.Usage.OutputTokensDetails", "anthropic.Usage.ServerToolUse", "anthropic.Usage.Speed",
		"anthropic.MessageDeltaUsage.OutputTokensDetails", "anthropic.MessageDeltaUsage.ServerToolUse",
		"anthropic.TextBlock.Citations", "anthropic.ServerToolUseBlock.Caller",
	}
)

// checkFields fails the test if a value that an SDK has decoded breaks the specification.
func checkFields(t *testing.T, decoded any) {
	t.Helper()
	assert.Empty(t, faults(reflect.ValueOf(decoded), fmt.Sprintf("%T", decoded)))
}

// faults lists the fields under v that are required and missing, of the wrong type, or unknown.
func faults(v reflect.Value, path string) (found []string) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return faults(v.Elem(), path)
	case reflect.Slice:
		for i := range v.Len() {
			found = append(found, faults(v.Index(i), path)...)
		}
	case reflect.Struct:
		if asAny := v.MethodByName("AsAny"); asAny.IsValid() { // a union: its variant has the rules
			variant := asAny.Call(nil)[0]
			if variant.IsNil() {
				return []string{path + " is of no known type"}
			}
			return faults(variant, path)
		}
		if record := v.FieldByName("JSON"); record.IsValid() {
			return faultsOfFields(v, record, path)
		}
	}
	return found
}

func faultsOfFields(v, record reflect.Value, path string) (found []string) {
	if extra := record.FieldByName("ExtraFields"); extra.IsValid() {
		for _, key := range extra.MapKeys() {
			if !slices.Contains(sentAnyway, v.Type().String()+"."+key.String()) {
				found = append(found, path+"."+key.String()+" is unknown")
			}
		}
	}
	for field, value := range v.Fields() {
		entry := record.FieldByName(field.Name)
		if !field.IsExported() || !entry.IsValid() {
			continue
		}
		came, ok := entry.Interface().(presence)
		if !ok {
			continue
		}
		name := path + "." + field.Name
		constant := field.Tag.Get("default")
		required := field.Tag.Get("api") == "required" || constant != ""
		switch {
		case came.Raw() == "" && required && !slices.Contains(leftOut, v.Type().String()+"."+field.Name):
			found = append(found, name+" is missing")
		case came.Raw() == "" || came.Raw() == "null":
		case !came.Valid() || constant != "" && value.String() != constant:
			found = append(found, name+" cannot be "+came.Raw())
		default:
			found = append(found, faults(value, name)...)
		}
	}
	return found
}

func TestTheCheckOfFieldsFindsFaults(t *testing.T) {
	var chunk openai.ChatCompletionChunk
	require.NoError(t, json.Unmarshal([]byte(`{"id": "a", "object": "chunk", "created": [], "model": "m", "choices": [{"delta": {}}], "cost": 1}`), &chunk))
	require.ElementsMatch(t,
		[]string{`.Object cannot be "chunk"`, ".Created cannot be []", ".Choices.Index is missing", ".cost is unknown"},
		faults(reflect.ValueOf(chunk), ""))

	var event anthropic.MessageStreamEventUnion
	require.NoError(t, json.Unmarshal([]byte(`{"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta"}}`), &event))
	require.Equal(t, []string{".Delta.Text is missing"}, faults(reflect.ValueOf(event), ""))
}
