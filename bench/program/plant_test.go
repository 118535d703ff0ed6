package program

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/flowbench/flowbench/bench/internal/outcome/findings"
)

// This file makes random programs. One may have a fault planted in it, and can then be run as it is or mended.
// The rest of it only looks like waste: judges, retries, hedges, votes, and prompts that are too short to cache.

type object = map[string]any

// A generated is a program whose stages each take the last one's text.
type generated struct {
	seed     uint64
	stages   []*stage
	fault    string // the kind of finding, or ""
	faulty   *stage
	isMended bool
	// isRandom gives the models latencies and lengths that vary, and hasNoise puts an ID in each request that differs from run to run.
	isRandom, hasNoise bool
	workflows          atomic.Uint64
}

type stage struct {
	name, shape  string
	isAnthropic  bool
	instructions string
	width        int // of a fan-out
	variant      int // of its shape or its fault
}

var shapes = []string{"plain", "plain", "long", "fan-out", "judge", "score", "retry", "hedge", "vote", "tools", "sleepers"}

func generate(seed uint64, fault string) *generated {
	r := newRandom(seed)
	g := &generated{seed: seed, fault: fault, isRandom: r.IntN(2) == 0, hasNoise: r.IntN(3) == 0}
	newStage := func(shape string) *stage {
		s := &stage{name: fmt.Sprint(shape, len(g.stages)), shape: shape, isAnthropic: r.IntN(2) == 0, width: 2 + r.IntN(3), variant: r.IntN(3)}
		words := 10 + r.IntN(150)
		if shape == "long" || shape == findings.CacheBreak || shape == findings.Uncached {
			words = 1200 + r.IntN(2000)
		}
		s.isAnthropic = (s.isAnthropic || shape == findings.Uncached) && shape != "tools" && shape != findings.UnusedTool
		s.instructions = prose(r, words)
		return s
	}
	for range 1 + r.IntN(4) {
		g.stages = append(g.stages, newStage(shapes[r.IntN(len(shapes))]))
	}
	if fault != "" {
		g.faulty = newStage(fault)
		g.stages = slices.Insert(g.stages, r.IntN(len(g.stages)+1), g.faulty)
	}
	g.stages = append(g.stages, newStage("plain"))
	return g
}

func newRandom(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

func prose(r *rand.Rand, words int) string {
	var text strings.Builder
	for range words {
		for range 3 + r.IntN(6) {
			text.WriteByte(byte('a' + r.IntN(26)))
		}
		text.WriteByte(' ')
	}
	return text.String()
}

func (g *generated) load() string {
	times, length := "first_token: 600ms, per_token: 10ms", func(n int) string { return fmt.Sprint(n) }
	if g.isRandom {
		times = "first_token: {p50: 600ms, p95: 900ms}, per_token: 10ms"
		length = func(n int) string { return fmt.Sprintf("{p50: %d, p95: %d}", n, n*5/4) }
	}
	text := fmt.Sprintf(`seed: %d
arrivals: {rate: 1/s, count: 20, gaps: even}
tools: {db: 300ms}
models:
  m: {input: 1, cache_read: 0.1, cache_write: 1.25, output: 4, per_input_token: 20us, %[2]s}
  flaky: {input: 1, output: 4, fail: 30%%, errors: 10%%, %[2]s}
replies:
`, g.seed, times)
	for i, s := range g.stages {
		switch s.shape {
		case "judge":
			text += fmt.Sprintf("  - {agent: %s, text: %s}\n", s.name, []string{"PASS", "Nothing stands out.", "yes"}[s.variant])
		case "score":
			text += fmt.Sprintf("  - {agent: %s, text: '{\"score\": 8, \"flagged\": false, \"why\": \"It is fine.\"}'}\n", s.name)
		case "tools", findings.UnusedTool:
			text += fmt.Sprintf("  - {agent: %s, tool_call: {name: search}}\n", s.name)
		}
		for _, suffix := range []string{"", "-b"} {
			text += fmt.Sprintf("  - {agent: %s%s, output_tokens: %s}\n", s.name, suffix, length(40+30*i+25*len(suffix)*s.variant))
		}
	}
	return text
}

// A request is what the generated programs can ask.
type request struct {
	agent, model, system, text string
	isAnthropic, isMarked      bool
	temperature                float64
	tools                      []object
	history                    []object
}

type reply struct {
	text    string
	message object
}

// toolCall returns the first, or nil.
func (r reply) toolCall() (call object) {
	if calls, _ := r.message["tool_calls"].([]any); len(calls) > 0 {
		call, _ = calls[0].(object)
	}
	return call
}

func (r reply) answeredWith(result string) []object {
	return []object{r.message, {"role": "tool", "tool_call_id": r.toolCall()["id"], "content": result}}
}

func (q request) send(ctx context.Context, client *http.Client) (reply, error) {
	path, body := "chat/completions", object{"model": q.model}
	messages := append([]object{{"role": "user", "content": q.text}}, q.history...)
	if q.isAnthropic {
		system := object{"type": "text", "text": q.system}
		if q.isMarked {
			system["cache_control"] = object{"type": "ephemeral"}
		}
		path, body["system"], body["max_tokens"] = "messages", []object{system}, 4000
	} else {
		messages = slices.Insert(messages, 0, object{"role": "system", "content": q.system})
	}
	body["messages"] = messages
	if q.tools != nil {
		body["tools"] = q.tools
	}
	if q.temperature > 0 {
		body["temperature"] = q.temperature
	}
	data, _ := json.Marshal(body)
	call, _ := http.NewRequestWithContext(WithAgent(ctx, q.agent), http.MethodPost, "https://provider.invalid/v1/"+path, bytes.NewReader(data))
	response, err := client.Do(call)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	if data, err = io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusOK {
		return reply{}, errors.Join(err, errors.New(string(data)))
	}
	var answer struct {
		Content []struct{ Text string }
		Choices []struct{ Message object }
	}
	if err := json.Unmarshal(data, &answer); err != nil {
		return reply{}, err
	}
	if q.isAnthropic {
		return reply{text: answer.Content[0].Text}, nil
	}
	text, _ := answer.Choices[0].Message["content"].(string)
	return reply{text, answer.Choices[0].Message}, nil
}

func (g *generated) workflow(ctx context.Context, client *http.Client, n int) (int64, error) {
	text := fmt.Sprintf("What about region %d?", n)
	noise := newRandom(g.workflows.Add(1))
	for _, s := range g.stages {
		q := request{agent: s.name, model: "m", system: s.instructions, text: text, isAnthropic: s.isAnthropic, isMarked: true}
		if g.hasNoise && s.shape != "retry" {
			q.text += fmt.Sprintf(" (request %016x)", noise.Uint64())
		}
		w := walk{client: client, stage: s, request: q, input: text, isMended: g.isMended}
		var err error
		if text, err = w.run(ctx); err != nil || text == "" {
			return 0, err
		}
	}
	return min(int64(len(text)), 60), nil // a longer answer is worth no more
}

// A walk is one workflow's way through one stage.
type walk struct {
	*stage
	client   *http.Client
	request  request
	input    string
	isMended bool
}

func (w walk) ask(ctx context.Context, change func(q *request)) (string, error) {
	q := w.request
	if change != nil {
		change(&q)
	}
	r, err := q.send(ctx, w.client)
	return r.text, err
}

// each joins the texts of so many branches.
func each(ctx context.Context, n int, together bool, branch func(ctx context.Context, i int) (string, error)) (string, error) {
	texts := make([]string, n)
	errs := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { texts[i], errs[i] = branch(ctx, i) })
		if !together {
			group.Wait()
		}
	}
	group.Wait()
	return strings.Join(texts, "\n"), errors.Join(errs...)
}

func (w walk) topic(ctx context.Context, i int) (string, error) {
	return w.ask(ctx, func(q *request) { q.text += fmt.Sprint(" Topic ", i) })
}

// run returns the next stage's input, or "" to end the workflow with no value.
func (w walk) run(ctx context.Context) (string, error) {
	switch w.shape {
	case "fan-out":
		return each(ctx, w.width, true, w.topic)
	case "sleepers": // each branch goes on after a pause, in which another's reply comes
		return each(ctx, 2, true, func(ctx context.Context, i int) (string, error) {
			time.Sleep(time.Duration(i) * 300 * time.Millisecond)
			first, err := w.topic(ctx, i)
			time.Sleep(700 * time.Millisecond)
			second, _ := w.ask(ctx, func(q *request) { q.text = first })
			return second, err
		})
	case "judge", "score":
		return w.judge(ctx)
	case "retry":
		for {
			text, err := w.ask(ctx, func(q *request) { q.model = "flaky" })
			if err == nil && !strings.Contains(text, "wrong") || ctx.Err() != nil {
				return text, err
			}
		}
	case "hedge":
		return w.hedge(ctx)
	case "vote":
		return each(ctx, 3, true, func(ctx context.Context, _ int) (string, error) {
			return w.ask(ctx, func(q *request) { q.temperature = 1 })
		})
	case "tools", findings.UnusedTool:
		return w.useTools(ctx)
	case findings.Unread, findings.Duplicate, findings.CacheBreak, findings.Uncached, findings.Serial:
		return w.waste(ctx)
	}
	return w.ask(ctx, nil)
}

// judge passes its input on as it is, so no later request has its text.
func (w walk) judge(ctx context.Context) (string, error) {
	verdict, err := w.ask(ctx, func(q *request) {
		q.system += []string{"Say PASS if it is good.", "Say ALARM if it is bad.", "Answer yes or no."}[w.variant]
	})
	var scored struct {
		Score   int
		Flagged bool
	}
	passes := []bool{strings.HasPrefix(verdict, "PASS"), !strings.Contains(verdict, "ALARM"), verdict != "no"}[w.variant]
	if w.shape == "score" {
		err = errors.Join(err, json.Unmarshal([]byte(verdict), &scored))
		passes = []bool{scored.Score > 5, !scored.Flagged, scored.Score < 50}[w.variant]
	}
	if !passes {
		return "", err
	}
	return w.input, err
}

// hedge sends a second request soon after the first. It may leave the loser running.
func (w walk) hedge(ctx context.Context) (string, error) {
	raced, cancel := context.WithCancel(ctx)
	defer cancel()
	if w.variant > 0 {
		raced = ctx
	}
	texts := make(chan string, 2)
	for i := range 2 {
		go func() {
			time.Sleep(time.Duration(i*(w.variant%2+1)) * 100 * time.Millisecond)
			text, _ := w.ask(raced, nil)
			texts <- text
		}()
	}
	return <-texts, nil
}

func toolOf(name, description string) object {
	return object{"type": "function", "function": object{"name": name, "description": description, "parameters": object{"type": "object"}}}
}

func (w walk) useTools(ctx context.Context) (string, error) {
	q := w.request
	q.tools = []object{toolOf("search", "Finds passages.")}
	if w.shape == findings.UnusedTool && !w.isMended {
		q.tools = slices.Insert(q.tools, w.variant%2, toolOf("refund", strings.Repeat(w.instructions, 1+w.variant)))
	}
	for {
		r, err := q.send(ctx, w.client)
		if err != nil || r.toolCall() == nil {
			return r.text, err
		}
		q.history = append(q.history, r.answeredWith("A passage.")...)
		if err := Tool(WithAgent(ctx, w.name), "db", ""); err != nil {
			return "", err
		}
	}
}

// waste has the planted faults, each in three forms, and their mends.
func (w walk) waste(ctx context.Context) (string, error) {
	switch w.shape {
	case findings.Unread:
		if w.isMended {
			return w.input, nil
		}
		_, err := each(ctx, 1+w.variant, true, w.topic)
		return w.input, err
	case findings.Duplicate:
		if w.isMended {
			text, err := w.ask(ctx, nil)
			return strings.Repeat(text+"\n", 1+w.variant/2) + text, err
		}
		return each(ctx, 2+w.variant/2, w.variant == 1, func(ctx context.Context, _ int) (string, error) { return w.ask(ctx, nil) })
	case findings.CacheBreak:
		stamp := "It is " + time.Now().Format(time.RFC3339Nano) + ". "
		return w.ask(ctx, func(q *request) {
			switch at := w.variant * 300; {
			case w.isMended:
				q.text += stamp
			case w.variant == 2: // a question before a long document
				q.system, q.text = "Answer.", stamp+q.system+q.text
			default:
				q.system = q.system[:at] + stamp + q.system[at:]
			}
		})
	case findings.Uncached:
		return w.ask(ctx, func(q *request) { q.isMarked = w.isMended })
	}
	// A loop of calls, two agents in a row, or a loop whose body has two calls.
	width := []int{w.width, 2, w.width}[w.variant]
	return each(ctx, width, w.isMended, func(ctx context.Context, i int) (string, error) {
		if w.variant == 1 && i == 0 {
			return w.ask(ctx, func(q *request) { q.agent += "-b"; q.system += "Be brief." })
		}
		text, err := w.topic(ctx, i)
		if w.variant == 2 && err == nil {
			return w.ask(ctx, func(q *request) { q.agent += "-b"; q.text = text })
		}
		return text, err
	})
}
