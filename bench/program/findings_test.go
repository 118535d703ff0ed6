package program

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flowbench/flowbench/bench/internal/outcome/findings"
	"github.com/flowbench/flowbench/fixtures/recording"
)

var programs = flag.Int("programs", 30, "how many random programs get a fault, and how many get none")

func find(t *testing.T, load string, workflow body) *findings.Ablation {
	t.Helper()
	report, err := setupOf(t, load, workflow).find()
	require.NoError(t, err)
	return report
}

func kindsOf(report *findings.Ablation) (kinds []string) {
	for _, f := range report.Findings {
		kinds = append(kinds, f.Kind+" "+f.Agent)
	}
	return kinds
}

func TestPlantedWasteIsFoundWithTheSavingOfItsMend(t *testing.T) {
	found, right := 0, 0
	for seed := range *programs {
		g := generate(uint64(seed), findings.Kinds[seed%len(findings.Kinds)])
		report := find(t, g.load(), g.workflow)
		var sides [2]*result
		for i := range sides {
			g.isMended = i == 1
			var err error
			sides[i], err = setupOf(t, g.load(), g.workflow).runOnce()
			require.NoError(t, err)
		}
		cost := float64(sides[0].figures.Cost - sides[1].figures.Cost)
		p95 := sides[0].figures.Latency.P95 - sides[1].figures.Latency.P95
		// A saving of next to nothing is right if it is within a hundredth of the whole.
		isNear := func(got, want, whole float64) bool { return math.Abs(got-want) <= max(math.Abs(want)/10, whole/100) }
		isFound, isRight := false, false
		for _, f := range report.Findings {
			if f.Kind == g.fault && f.Agent == g.faulty.name {
				isFound = true
				isRight = isNear(float64(*f.Cost), cost, float64(sides[0].figures.Cost)) && isNear(float64(f.P95), float64(p95), float64(sides[0].figures.Latency.P95))
				if !isRight {
					t.Logf("seed %d, %s %d: saves %v and %v, where the mend saves %.0f and %v", seed, g.fault, g.faulty.variant, f.Cost, f.P95, cost, p95.Round(time.Millisecond))
				}
			}
		}
		if !isFound || len(report.Findings) > 1 {
			t.Logf("seed %d, %s %d: found %q %v", seed, g.faulty.name, g.faulty.variant, kindsOf(report), report.Untested)
		}
		found, right = found+count(isFound), right+count(isRight)
	}
	t.Logf("of %d, %d were found, and %d of those with the right saving", *programs, found, right)
	require.GreaterOrEqual(t, float64(right), 0.95*float64(*programs))
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func TestProgramsWithNoWasteGetNoFinding(t *testing.T) {
	accused := 0
	for seed := range *programs {
		g := generate(uint64(1_000_000+seed), "")
		if report := find(t, g.load(), g.workflow); len(report.Findings)+len(report.Untested) > 0 {
			t.Logf("seed %d: found %q %v", g.seed, kindsOf(report), report.Untested)
			accused++
		}
	}
	t.Logf("of %d, %d got a finding or were not tested", *programs, accused)
	require.LessOrEqual(t, accused, *programs/100)
}

// plainLoad makes a call take 1 s.
const plainLoad = `
arrivals: {rate: 0.1/s, count: 4, gaps: even}
models: {m: {input: 1, cache_read: 0.1, cache_write: 1.25, output: 4, first_token: 1s}}
`

func say(ctx context.Context, client *http.Client, agent, text string) string {
	r, _ := request{agent: agent, model: "m", system: "You are the " + agent + ".", text: text}.send(ctx, client)
	return r.text
}

func TestSavingsThatOverlapAreNotAdded(t *testing.T) {
	rules := prose(newRandom(1), 2000)
	report := find(t, plainLoad, func(ctx context.Context, client *http.Client, n int) (int64, error) {
		q := request{agent: "writer", model: "m", system: rules, text: fmt.Sprint("question ", n), isAnthropic: true}
		first, _ := q.send(ctx, client)
		again, err := q.send(ctx, client)
		return int64(len(first.text + again.text)), err
	})
	require.Equal(t, []string{"uncached writer", "duplicate writer"}, kindsOf(report))
	cache, repeat := *report.Findings[0].Cost, *report.Findings[1].Cost
	require.Greater(t, cache+repeat, report.With.Cost, "together they would save more than all")
	require.Greater(t, *report.Together.Cost, cache)
	require.Less(t, *report.Together.Cost, report.With.Cost)
	require.Equal(t, time.Second, report.Together.P95)
}

func TestAProgramThatCannotBearAReplyReadsIt(t *testing.T) {
	report := find(t, plainLoad+"replies: [{text: 'answer: 7'}]", func(ctx context.Context, client *http.Client, _ int) (int64, error) {
		_ = strings.Split(say(ctx, client, "parser", "Count."), "answer:")[1]
		return 1, nil
	})
	require.Empty(t, kindsOf(report))
}

func TestAskingAgainForABetterReplyIsNoDuplicate(t *testing.T) {
	report := find(t, plainLoad+"replies: [{text: PENDING}]", func(ctx context.Context, client *http.Client, _ int) (int64, error) {
		for range 3 {
			if say(ctx, client, "poller", "Is it ready?") != "PENDING" {
				break
			}
		}
		return 1, nil
	})
	require.Empty(t, kindsOf(report))
}

func TestNoExperimentChangesWhatAToolIsAskedToDo(t *testing.T) {
	asked := map[string]bool{}
	find(t, plainLoad+"replies: [{agent: admin, tool_call: {name: shell, arguments: {cmd: ls, dry: true}}}]", func(ctx context.Context, client *http.Client, _ int) (int64, error) {
		r, err := request{agent: "admin", model: "m", text: "Tidy.", tools: []object{toolOf("shell", "")}}.send(ctx, client)
		asked[fmt.Sprint(r.toolCall()["function"])] = true
		say(ctx, client, "thanks", "Thanks.")
		return 1, err
	})
	require.Equal(t, map[string]bool{`map[arguments:{"cmd":"ls","dry":true} name:shell]`: true}, asked)
}

// recorded returns a load in which each agent has had a real model's reply to four questions.
func recorded(t *testing.T, replies map[string]func(n int) string) string {
	t.Helper()
	var exchanges []recording.Exchange
	for agent, reply := range replies {
		for n := range 4 {
			question, _ := json.Marshal(object{"model": "m", "messages": []object{{"role": "system", "content": "You are the " + agent + "."}, {"role": "user", "content": topics[n]}}})
			answer, _ := json.Marshal(object{"choices": []object{{"message": object{"content": reply(n)}}}, "usage": object{"prompt_tokens": 20, "completion_tokens": 10}})
			exchanges = append(exchanges, recording.Exchange{
				Method: http.MethodPost, URL: "https://provider.invalid/v1/chat/completions", Status: http.StatusOK, Took: time.Second,
				Request: recording.Message{Body: question}, Response: recording.Message{Body: answer},
			})
		}
	}
	har, err := recording.HAR(exchanges, "test")
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "run.har")
	require.NoError(t, os.WriteFile(path, har, 0o600))
	return plainLoad + fmt.Sprintf("recordings: %q\n", path)
}

var topics = []string{"tides", "volcanoes", "glaciers", "deserts"}

func TestOnlyRealRepliesShowThatAToolIsUnused(t *testing.T) {
	workflow := func(ctx context.Context, client *http.Client, n int) (int64, error) {
		q := request{agent: "writer", model: "m", system: "You are the writer.", text: topics[n], tools: []object{toolOf("refund", prose(newRandom(1), 100))}}
		r, err := q.send(ctx, client)
		return int64(len(r.text)), err
	}
	report := find(t, plainLoad, workflow)
	require.Empty(t, kindsOf(report))
	require.Equal(t, []string{findings.UnusedTool}, report.Untested[0].Kinds)

	report = find(t, recorded(t, map[string]func(int) string{"writer": func(n int) string { return "All about " + topics[n] }}), workflow)
	require.Equal(t, []string{"unused-tool writer"}, kindsOf(report))
	require.Positive(t, *report.Findings[0].Cost)
}

func TestAnUnreadReplyThatIsParsedSavesOnlyItsOwnCall(t *testing.T) {
	report := find(t, plainLoad+`replies: [{agent: mood, text: '{"mood": "calm"}'}]`, func(ctx context.Context, client *http.Client, n int) (int64, error) {
		if !json.Valid([]byte(say(ctx, client, "mood", topics[n]))) {
			return 0, errors.New("no JSON")
		}
		return int64(len(say(ctx, client, "writer", topics[n]))), nil
	})
	require.Equal(t, []string{"unread mood"}, kindsOf(report))
	require.Equal(t, time.Second, report.Findings[0].P95)
	require.Less(t, *report.Findings[0].Cost, report.With.Cost/2)
}

func TestAToolsTimeIsNotLaidToACallBesideIt(t *testing.T) {
	const load = "arrivals: {rate: 1/s, count: 1}\nmodels: {m: {first_token: 1s}}\nreplies: [{agent: support, tool_call: {name: search}}]"
	res, err := setupOf(t, load, func(ctx context.Context, client *http.Client, _ int) (int64, error) {
		time.AfterFunc(500*time.Millisecond, func() { say(ctx, client, "title", "Name it.") })
		q := request{agent: "support", model: "m", text: "Help.", tools: []object{toolOf("search", "")}}
		r, _ := q.send(ctx, client)
		time.Sleep(2 * time.Second)
		q.history = r.answeredWith("A passage.")
		_, err := q.send(ctx, client)
		return 1, err
	}).runOnce()
	require.NoError(t, err)
	path := res.Breakdown().Path
	require.Len(t, path, 2)
	require.Equal(t, "support", path[0].Agent)
	require.InDelta(t, 2*time.Second, path[1].Took, transit)
}

func TestAnAgentWhoseLastReplyIsDroppedGetsANote(t *testing.T) {
	report := find(t, plainLoad, func(ctx context.Context, client *http.Client, n int) (int64, error) {
		draft, critique := "", topics[n]
		for range 2 {
			draft = say(ctx, client, "writer", critique)
			critique = say(ctx, client, "critic", draft)
		}
		return int64(len(draft)), nil
	})
	require.Empty(t, kindsOf(report))
	require.Len(t, report.Notes, 1)
	require.Contains(t, report.Notes[0], "4 of the 8 replies of critic comes out nowhere")
}

func TestADuplicateClaimsNoTestThatWasNotMade(t *testing.T) {
	for _, varies := range []bool{false, true} {
		var workflows int64
		report := find(t, plainLoad, func(ctx context.Context, client *http.Client, n int) (int64, error) {
			workflows += int64(count(varies))
			return workflows + int64(len(say(ctx, client, "writer", say(ctx, client, "reader", topics[n])+say(ctx, client, "reader", topics[n])))), nil
		})
		require.Equal(t, []string{"duplicate reader"}, kindsOf(report))
		require.Equal(t, !varies, strings.Contains(report.Findings[0].Evidence, "earned no less"))
		require.Equal(t, varies, strings.Contains(report.Findings[0].Unless, "not tested"))
	}
}

func TestChanceThatASecondRunHidesIsNotTakenForReading(t *testing.T) {
	runs := 0
	report := find(t, plainLoad, func(ctx context.Context, client *http.Client, n int) (int64, error) {
		runs += count(n == 0)
		answer := say(ctx, client, "writer", topics[count(runs > 2)])
		say(ctx, client, "thanks", answer)
		return 1, nil
	})
	require.Empty(t, kindsOf(report))
	require.Len(t, report.Untested, 1)
	require.Equal(t, []string{findings.Unread, findings.Serial}, report.Untested[0].Kinds)
}
