package program

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/outcome/findings"
)

func TestATimeBeforeALongHistoryBreaksTheCache(t *testing.T) {
	report := find(t, plainLoad, func(ctx context.Context, client *http.Client, n int) (int64, error) {
		q := request{agent: "talker", model: "m", text: prose(newRandom(uint64(n)), 2000)}
		for range 4 {
			q.system = "Be helpful. It is " + time.Now().String()
			r, _ := q.send(ctx, client)
			q.history = append(q.history, r.message, object{"role": "user", "content": "Go on."})
		}
		return 1, nil
	})
	require.Equal(t, []string{"cache-break talker"}, kindsOf(report))
	require.InDelta(t, 0.75*0.9, float64(*report.Findings[0].Cost)/float64(report.With.Cost), 0.05, "three calls in four would be cached")
}

func TestAScriptedReplyIsNotTakenForFixedText(t *testing.T) {
	load := plainLoad + fmt.Sprintf("replies: [{agent: reader, text: %q}]", prose(newRandom(1), 2000))
	report := find(t, load, func(ctx context.Context, client *http.Client, n int) (int64, error) {
		question := fmt.Sprint("question ", n)
		return int64(len(say(ctx, client, "writer", question+say(ctx, client, "reader", question)))), nil
	})
	require.Empty(t, kindsOf(report))
}

func TestToolsInAnotherOrderBreakTheCache(t *testing.T) {
	tools := []object{toolOf("a", prose(newRandom(1), 500)), toolOf("b", prose(newRandom(2), 500)), toolOf("c", prose(newRandom(3), 500)), toolOf("d", "")}
	report := find(t, plainLoad, func(ctx context.Context, client *http.Client, n int) (int64, error) {
		r, err := request{agent: "writer", model: "m", text: topics[n], tools: slices.Concat(tools[n:], tools[:n])}.send(ctx, client)
		return int64(len(r.text)), err
	})
	require.Equal(t, []string{"cache-break writer"}, kindsOf(report))
	require.Contains(t, report.Findings[0].Fix, "in one order")
}

func TestCallsThatAreSentTogetherMissTheCache(t *testing.T) {
	const load = "arrivals: {rate: 1/h, count: 1}\nmodels: {m: {input: 1, cache_read: 0.1, output: 4, first_token: 1s}}"
	rules := prose(newRandom(1), 2000)
	workflow := func(together bool) body {
		return func(ctx context.Context, client *http.Client, _ int) (int64, error) {
			text, err := each(ctx, 4, together, func(ctx context.Context, i int) (string, error) {
				r, err := request{agent: "checker", model: "m", system: rules, text: topics[i]}.send(ctx, client)
				return r.text, err
			})
			return int64(len(text)), err
		}
	}
	report := find(t, load, workflow(false))
	mended, err := setupOf(t, load, workflow(true)).runOnce()
	require.NoError(t, err)
	require.Equal(t, []string{"serial checker"}, kindsOf(report))
	require.Equal(t, 3*time.Second, report.Findings[0].P95)
	require.Negative(t, *report.Findings[0].Cost)
	require.Equal(t, report.With.Cost-mended.figures.Cost, *report.Findings[0].Cost)
}

func TestTheCacheEndsWhereAWorkflowsOwnPromptsDiffer(t *testing.T) {
	report := find(t, plainLoad, func(ctx context.Context, client *http.Client, n int) (int64, error) {
		q := request{agent: "tutor", model: "m", text: prose(newRandom(uint64(n)), 2000)}
		for turn := range 4 {
			q.system = fmt.Sprint("Teach. This is turn ", turn)
			r, _ := q.send(ctx, client)
			q.history = append(q.history, r.message, object{"role": "user", "content": "Go on."})
		}
		return 1, nil
	})
	require.Equal(t, []string{"cache-break tutor"}, kindsOf(report))
	require.Contains(t, report.Findings[0].Evidence, "first differ in the instructions")
}

func TestACacheBreakSavesWhatItsMendDoes(t *testing.T) {
	sections := []string{prose(newRandom(1), 600), prose(newRandom(2), 600), prose(newRandom(3), 600), prose(newRandom(4), 600)}
	handbook := strings.Join(sections, "")
	for name, prompts := range map[string]func(n int) (broken, mended request){
		"sections in another order": func(n int) (_, _ request) {
			return request{agent: "a", system: strings.Join(slices.Concat(sections[n:], sections[:n]), ""), text: topics[n]},
				request{agent: "a", system: handbook, text: topics[n]}
		},
		"agents that share a text": func(n int) (_, _ request) {
			return request{agent: topics[n], system: "Find the " + topics[n], text: handbook},
				request{agent: topics[n], system: handbook, text: "Find the " + topics[n]}
		},
	} {
		workflow := func(isMended bool) body {
			return func(ctx context.Context, client *http.Client, n int) (int64, error) {
				q, mended := prompts(n)
				if isMended {
					q = mended
				}
				q.model = "m"
				r, err := q.send(ctx, client)
				return int64(len(r.text)), err
			}
		}
		report, mended := find(t, plainLoad, workflow(false)), find(t, plainLoad, workflow(true))
		require.Empty(t, kindsOf(mended), name)
		require.Len(t, report.Findings, 1, name)
		require.Equal(t, findings.CacheBreak, report.Findings[0].Kind, name)
		require.InEpsilon(t, float64(report.With.Cost-mended.With.Cost), float64(*report.Findings[0].Cost), 0.02, name)
	}
}

func TestAgentsWithToolsOfTheirOwnCannotShareACache(t *testing.T) {
	handbook := prose(newRandom(1), 2400)
	report := find(t, plainLoad, func(ctx context.Context, client *http.Client, n int) (int64, error) {
		r, err := request{agent: topics[n], model: "m", system: "Find the " + topics[n], text: handbook, tools: []object{toolOf(topics[n], "")}}.send(ctx, client)
		return int64(len(r.text)), err
	})
	require.Empty(t, kindsOf(report))
}
