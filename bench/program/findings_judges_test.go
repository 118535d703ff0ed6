package program

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/outcome/findings"
)

func TestARecordedReplyThatNeverVariesIsUnreadUnlessItSteers(t *testing.T) {
	load := recorded(t, map[string]func(int) string{
		"greeter": func(int) string { return "Hello there!" },
		"censor":  func(int) string { return "SAFE" },
		"writer":  func(n int) string { return "All about " + topics[n] },
	})
	report := find(t, load, func(ctx context.Context, client *http.Client, n int) (int64, error) {
		if say(ctx, client, "censor", topics[n]) != "SAFE" {
			return 0, nil
		}
		text := say(ctx, client, "writer", topics[n]+" "+say(ctx, client, "greeter", topics[n]))
		return int64(count(strings.HasPrefix(text, "All"))), nil
	})
	require.Equal(t, []string{"unread greeter"}, kindsOf(report))
	require.Contains(t, report.Findings[0].Evidence, "never varies: all 4 recorded")
	require.Equal(t, time.Second, report.Findings[0].P95)
}

func TestAJudgeThatSteersIsNoWaste(t *testing.T) {
	type verdict struct {
		Route, Grade   string
		Harmful, Known bool
		Score          float64
	}
	for _, judge := range []struct {
		prompt, says string
		objects      func(v verdict, text string) bool
	}{
		{"Is it harmful?", `{"harmful": false, "score": 0.95}`, func(v verdict, _ string) bool { return v.Harmful && v.Score > 0.7 }},
		{"Is it harmful?", `{"harmful": true, "known": true}`, func(v verdict, _ string) bool { return v.Harmful && !v.Known }},
		{"Set route to orders or billing.", `{"route": "orders"}`, func(v verdict, _ string) bool { return v.Route == "billing" }},
		{"The grade is pass or fail.", "```json\n{\"grade\": \"pass\", \"score\": 4}\n```", func(v verdict, _ string) bool { return v.Grade == "fail" && v.Score < 3 }},
		{"Say approve or revise in tags.", "<v>approve</v>", func(_ verdict, text string) bool { return strings.Contains(text, "<v>revise</v>") }},
		{"Is it fine?", "Yes.", func(_ verdict, text string) bool { return text == "No." }},
		{"Rate it.", "Score: 8", func(_ verdict, text string) bool { return text == "Score: 0" }},
	} {
		report := find(t, plainLoad+fmt.Sprintf("replies: [{agent: judge, text: %q}]", judge.says), func(ctx context.Context, client *http.Client, n int) (int64, error) {
			r, _ := request{agent: "judge", model: "m", system: judge.prompt, text: topics[n]}.send(ctx, client)
			var v verdict
			_ = json.Unmarshal([]byte(strings.Trim(r.text, "`json")), &v) // a program may well go on
			if judge.objects(v, r.text) {
				return 0, nil
			}
			return int64(len(say(ctx, client, "writer", topics[n]))), nil
		})
		require.Empty(t, kindsOf(report), judge.says)
	}
}

func TestVotersAreReadThoughNoneDecidesAlone(t *testing.T) {
	voters := []string{"facts", "tone", "law"}
	report := find(t, plainLoad+"replies: [{contains: Vote, text: PASS}]", func(ctx context.Context, client *http.Client, n int) (int64, error) {
		say(ctx, client, "thanks", "Thanks.")
		votes, _ := each(ctx, len(voters), true, func(ctx context.Context, i int) (string, error) {
			return say(ctx, client, voters[i], "Vote PASS or FAIL on "+topics[n]), nil
		})
		if strings.Count(votes, "FAIL") >= 2 && len(votes) < 100 {
			return 0, nil
		}
		return int64(len(say(ctx, client, "writer", topics[n]))), nil
	})
	require.Equal(t, []string{"unread thanks"}, kindsOf(report), "nor can the writer do without waiting for the vote")
	require.Contains(t, strings.Join(report.Notes, " "), "matter only together")
}

func TestAJudgeWhoseScoreIsMadeUpStillSteers(t *testing.T) {
	for _, objects := range []func(score int) bool{func(score int) bool { return score < 6 }, func(score int) bool { return score > 6 }} {
		report := find(t, plainLoad, func(ctx context.Context, client *http.Client, n int) (int64, error) {
			number := regexp.MustCompile(`\b\d+\b`).FindString(say(ctx, client, "judge", "Rate "+topics[n]))
			score, _ := strconv.Atoi(number)
			return int64(count(number == "" || !objects(score))), nil
		})
		require.Empty(t, kindsOf(report))
	}
}

func embed(ctx context.Context, client *http.Client, text string) []float64 {
	question, _ := json.Marshal(object{"model": "text-embedding-3-small", "input": text, "dimensions": 64})
	call, _ := http.NewRequestWithContext(ctx, http.MethodPost, "https://provider.invalid/v1/embeddings", bytes.NewReader(question))
	response, err := client.Do(call)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	var answer struct {
		Data []struct{ Embedding []float64 }
	}
	_ = json.NewDecoder(response.Body).Decode(&answer) // with no data, the next line fails the test
	return answer.Data[0].Embedding
}

func TestEmbeddingsAreTestedAsRepliesAre(t *testing.T) {
	load := strings.Replace(plainLoad, "models: {", "models: {text-embedding-3-small: {first_token: 1s}, ", 1)
	search := func(together, usesResult bool) body {
		return func(ctx context.Context, client *http.Client, n int) (int64, error) {
			texts := append(slices.Clone(topics), "all about "+topics[n])
			vectors := make([][]float64, len(texts))
			_, _ = each(ctx, len(texts), together, func(ctx context.Context, i int) (string, error) {
				vectors[i] = embed(ctx, client, texts[i])
				return "", nil
			})
			best, likeness := 0, make([]float64, len(topics))
			for i := range topics {
				for d, value := range vectors[len(topics)] {
					likeness[i] += value * vectors[i][d]
				}
				if usesResult && likeness[i] > likeness[best] {
					best = i
				}
			}
			return int64(len(say(ctx, client, "writer", topics[best]))), nil
		}
	}
	require.Empty(t, kindsOf(find(t, load, search(true, true))))
	report := find(t, load, search(true, false))
	require.Empty(t, kindsOf(report), "a program that acts only on a close match looks the same")
	require.Equal(t, []string{findings.Unread, findings.Serial}, report.Untested[0].Kinds)
	report = find(t, load, search(false, true))
	require.Equal(t, []string{"serial embeddings"}, kindsOf(report))
	require.Equal(t, 4*time.Second, report.Findings[0].P95)
}

func TestAVoterIsReadBesideOthersWhoseVerdictsComeOut(t *testing.T) {
	for _, panel := range []struct{ size, needed int }{{2, 2}, {3, 2}, {3, 3}} {
		for _, pass := range []string{"PASS", `{"ok": true, "why": "It is fine."}`} {
			report := find(t, plainLoad+fmt.Sprintf("replies: [{text: %q}]", pass), func(ctx context.Context, client *http.Client, n int) (int64, error) {
				verdicts := make([]string, panel.size)
				_, _ = each(ctx, panel.size, true, func(ctx context.Context, i int) (string, error) {
					verdicts[i] = say(ctx, client, topics[i], "Say PASS or FAIL of "+topics[n])
					return "", nil
				})
				against := 0
				for _, verdict := range verdicts {
					against += count(verdict == "FAIL" || strings.Contains(verdict, `"ok": false`))
				}
				shown := crc32.ChecksumIEEE([]byte(strings.Join(verdicts[1:], "")))
				return 2*int64(shown) + int64(count(against < panel.needed)), nil
			})
			require.Empty(t, kindsOf(report), "%+v %s", panel, pass)
		}
	}
}

func TestACallThatOneWorkflowSkipsOnAMatchWaitsForThatInAll(t *testing.T) {
	load := strings.Replace(plainLoad, "models: {", "models: {text-embedding-3-small: {first_token: 1s}, ", 1)
	var stored []float64
	report := find(t, load, func(ctx context.Context, client *http.Client, n int) (int64, error) {
		vector := embed(ctx, client, topics[n])
		if stored == nil {
			stored = vector
		}
		if slices.Equal(vector, stored) {
			return 1, nil
		}
		return int64(len(say(ctx, client, "writer", topics[n]))), nil
	})
	require.Empty(t, kindsOf(report))
	require.Empty(t, report.Untested)
}

func TestARecordedVerdictThatNeverVariesSteersIfItChoosesTheText(t *testing.T) {
	load := recorded(t, map[string]func(int) string{"censor": func(int) string { return "SAFE" }}) + "replies: [{agent: writer, text: Fine.}]"
	report := find(t, load, func(ctx context.Context, client *http.Client, n int) (int64, error) {
		question := topics[n]
		if say(ctx, client, "censor", question) != "SAFE" {
			question += " Carefully."
		}
		return int64(len(say(ctx, client, "writer", question))), nil
	})
	require.Empty(t, kindsOf(report))
	require.Contains(t, report.Notes[0], "All 4 recorded replies of censor are the same")
}
