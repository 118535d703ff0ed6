package otelflow_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/flowbench/flowbench/flowcore"
	"github.com/flowbench/flowbench/ledger"
)

func TestAnAttemptAndItsCall(t *testing.T) {
	withRig(t, ledger.New(rates), func(r *rig) {
		usage := ledger.Usage{InputTokens: 1000, OutputTokens: 100, CacheReadTokens: 600, CacheWriteTokens: 200}
		write := stage{Name: "write", Job: earning(5, func(j flowcore.Job) error {
			_, own := r.provider.Tracer("job").Start(j.Context(), "own")
			own.End()
			return r.call(j.Context(), "anthropic.messages", "smart", ledger.Reply{Model: "large", Usage: usage})
		})}
		r.run(ledger.WithLabel(r.Context(), ledger.Tenant, "caf\xe9"), flowcore.New(write), 1)

		attempt := r.span("invoke_agent write")
		require.Equal(r, r.span("request").SpanContext(), attempt.Parent())
		require.Equal(r, attempt.SpanContext(), r.span("own").Parent())
		require.Equal(r, trace.SpanKindInternal, attempt.SpanKind())
		require.Equal(r, map[string]string{
			"gen_ai.operation.name":  "invoke_agent",
			"gen_ai.agent.name":      "write",
			"flowbench.task":         "write",
			"flowbench.packet":       "0",
			"flowbench.attempt":      "1",
			"flowbench.serial":       "1",
			"flowbench.outcome":      "completed",
			"flowbench.cost_nanousd": "0",
			"flowbench.value":        "5",
			"flowbench.value_label":  "done",
			"flowbench.label.tenant": "caf\uFFFD",
		}, texts(attempt.Attributes()))

		call := r.span("chat smart")
		require.Equal(r, attempt.SpanContext(), call.Parent())
		require.Equal(r, trace.SpanKindClient, call.SpanKind())
		require.Equal(r, time.Second, call.EndTime().Sub(call.StartTime()))
		require.Equal(r, map[string]string{
			"gen_ai.operation.name":                 "chat",
			"gen_ai.provider.name":                  "anthropic",
			"gen_ai.agent.name":                     "write",
			"gen_ai.request.model":                  "smart",
			"gen_ai.response.model":                 "large",
			"gen_ai.usage.input_tokens":             "1000",
			"gen_ai.usage.output_tokens":            "100",
			"gen_ai.usage.cache_read.input_tokens":  "600",
			"gen_ai.usage.cache_write.input_tokens": "200",
			"flowbench.task":                        "write",
			"flowbench.packet":                      "0",
			"flowbench.attempt":                     "1",
			"flowbench.serial":                      "2",
			"flowbench.parent_serial":               "1",
			"flowbench.outcome":                     "completed",
			"flowbench.cost_nanousd":                "3030000",
			"flowbench.label.api":                   "anthropic.messages",
			"flowbench.label.tenant":                "caf\uFFFD",
		}, texts(call.Attributes()))
	})
}

func TestTheAPINamesTheOperationAndTheProvider(t *testing.T) {
	for _, c := range []struct{ api, label, name, provider string }{
		{"openai.chat", "", "chat m", "openai"},
		{"openai.chat", "groq", "chat m", "groq"},
		{"openai.responses", "", "chat m", "openai"},
		{"openai.embeddings", "", "embeddings m", "openai"},
		{"openai.chat", "azure.ai.openai", "chat m", "azure.ai.openai"},
		{"openai.completions", "", "text_completion m", "openai"},
		{"anthropic.messages", "gcp.vertex_ai", "chat m", "gcp.vertex_ai"},
		{"gemini.generate", "", "generate_content m", "gcp.gen_ai"},
		{"gemini.generate", "gcp.vertex_ai", "generate_content m", "gcp.vertex_ai"},
		{"gemini.embeddings", "gcp.gemini", "embeddings m", "gcp.gemini"},
		{"gemini.interactions", "", "generate_content m", "gcp.gen_ai"},
		{"bedrock.converse", "", "chat m", "aws.bedrock"},
		{"mine", "", "chat m", "_OTHER"},
	} {
		withRig(t, ledger.New(rates), func(r *rig) {
			r.runStage(stage{Name: "a", Job: earning(0, func(j flowcore.Job) error {
				return r.call(ledger.WithLabel(j.Context(), "provider", c.label), c.api, "m", ledger.Reply{})
			})}, 1)
			require.Equal(r, c.provider, texts(r.span(c.name).Attributes())["gen_ai.provider.name"])
		})
	}
}

func TestACallChargedByHandHasAProvider(t *testing.T) {
	for label, want := range map[string]string{"": "_OTHER", "aws.bedrock": "aws.bedrock"} {
		withRig(t, ledger.New(rates), func(r *rig) {
			flow := flowcore.New(stage{Name: "a", Job: earning(0, func(j flowcore.Job) error {
				j.ChargeModel("m", ledger.Usage{InputTokens: 10})
				return nil
			})})
			_, err := flow.Do(ledger.WithLabel(r.Context(), "provider", label), r.config, 0)
			require.NoError(r, err)
			require.Equal(r, want, texts(r.span("chat m").Attributes())["gen_ai.provider.name"])
			require.Equal(r, map[string]int64{want: 10}, r.sumBy("gen_ai.client.token.usage", "gen_ai.provider.name"))
		})
	}
}

func TestASpanHasAllThatItsCallWasPricedBy(t *testing.T) {
	withRig(t, ledger.New(rates), func(r *rig) {
		r.runStage(stage{Name: "a", Job: earning(0, func(j flowcore.Job) error {
			return r.call(j.Context(), "anthropic.messages", "m", ledger.Reply{
				ServiceTier: "fast", Stated: true, Cost: ledger.Cent,
				Usage: ledger.Usage{InputTokens: 100, CacheWriteTokens: 90, CacheWrite1hTokens: 80, Searches: 2},
			})
		})}, 1)
		require.Subset(r, texts(r.span("chat m").Attributes()), map[string]string{
			"flowbench.usage.cache_write_1h_tokens": "80",
			"flowbench.usage.searches":              "2",
			"flowbench.label.service_tier":          "fast",
			"flowbench.stated":                      "true",
		})
	})
}

func TestUnknownUsageIsNotZero(t *testing.T) {
	withRig(t, ledger.New(rates), func(r *rig) {
		r.runStage(stage{Name: "a", Job: earning(0, func(j flowcore.Job) error {
			_ = r.call(j.Context(), "openai.chat", "unknown", ledger.Reply{Unmetered: true})
			return r.call(j.Context(), "openai.chat", "zero", ledger.Reply{Refused: true})
		})}, 1)
		unknown := texts(r.span("chat unknown").Attributes())
		require.NotContains(r, unknown, "gen_ai.usage.input_tokens")
		require.Equal(r, "true", unknown["flowbench.unmetered"])
		zero := texts(r.span("chat zero").Attributes())
		require.Equal(r, "0", zero["gen_ai.usage.input_tokens"])
		require.Equal(r, "refused", zero["error.type"])
		require.Nil(r, r.metric("gen_ai.client.token.usage"))
	})
}

func TestAFailureHasATypeAndNoText(t *testing.T) {
	for want, work := range map[string]func(flowcore.Job) error{
		"_OTHER":  func(flowcore.Job) error { return errProvider },
		"refused": func(flowcore.Job) error { return flowcore.RetryAfter(errProvider, 0) },
		"panic":   func(flowcore.Job) error { panic(errProvider) },
		"cap":     func(flowcore.Job) error { return ledger.ErrCap },
		"timeout": waiting(time.Hour),
	} {
		withRig(t, ledger.New(rates), func(r *rig) {
			r.runStage(stage{Name: "a", Timeout: time.Second, Job: earning(5, work)}, 1)
			span := r.span("invoke_agent a")
			require.Equal(r, want, texts(span.Attributes())["error.type"])
			require.Equal(r, codes.Error, span.Status().Code)
			require.NotContains(r, r.exported.String(), "private")
		})
	}
}

func TestACancelIsNoErrorAndUnstartedAttemptsHaveNoSpan(t *testing.T) {
	withRig(t, ledger.New(rates), func(r *rig) {
		ctx, cancel := context.WithCancel(r.Context())
		time.AfterFunc(time.Second, cancel)
		one := flowcore.MaxInFlight(1, flowcore.FIFO())
		r.run(ctx, flowcore.New(stage{Name: "a", Strategy: one, Job: earning(5, waiting(time.Hour))}), 100)

		span := r.span("invoke_agent a")
		require.Equal(r, "cancelled", texts(span.Attributes())["error.type"])
		require.Equal(r, codes.Unset, span.Status().Code)
		require.Equal(r, map[string]int64{"cancelled": 1, "unstarted": 99}, r.sumBy("flowbench.attempts", "flowbench.outcome"))
	})
}

func TestARunWithNoLedgerHasUsageAndNoCost(t *testing.T) {
	withRig(t, nil, func(r *rig) {
		r.runStage(stage{Name: "a", Describe: small, Job: earning(5, func(flowcore.Job) error { return errProvider })}, 1)
		attempt := texts(r.span("invoke_agent a").Attributes())
		require.NotContains(r, attempt, "flowbench.cost_nanousd")
		require.NotContains(r, attempt, "flowbench.unmetered")
		require.Equal(r, "0", attempt["flowbench.value"], "a failure earns nothing")
		require.Subset(r, texts(r.span("chat small").Attributes()), map[string]string{
			"gen_ai.usage.input_tokens": "777",
			"flowbench.by_hand":         "true",
			"flowbench.estimated":       "true",
		})
	})
}
