package cli_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"
)

var mutationSeeds = flag.Int("mutations", 24, "how many mutated programs are gated; a quarter of them with -short")

// A world is the program in testdata/agent with its scenario, and the truth that the scenario is meant to describe.
type world struct {
	stages   [][]*plannedCall
	truth    map[string]modelFacts
	scenario map[string]modelFacts
	replies  map[string]int // the output tokens, by what the prompt contains
	arrivals int
	value    int
}

// modelFacts are dollars for a million tokens, and milliseconds. In a scenario, zero is left out.
type modelFacts struct{ input, output, firstToken, perToken float64 }

// A plannedCall is a call of the program. Only the test knows its answer's true length.
type plannedCall struct {
	Agent, Model, Prompt, Via string
	Padding, Late             int
	Settings                  map[string]string
	Stuck, InFile             bool

	answer int
}

const trueArrivals = 30

func newWorld(random *rand.Rand) *world {
	w := &world{truth: map[string]modelFacts{"small": {1, 4, 400, 5}, "large": {3, 15, 800, 10}}, replies: map[string]int{}, arrivals: trueArrivals, value: 1}
	w.scenario = maps.Clone(w.truth)
	labelled := random.IntN(2) == 0
	for i, width := range []int{1, 2 + random.IntN(2), 1} {
		var stage []*plannedCall
		for j := range width {
			c := &plannedCall{Model: "small", Prompt: fmt.Sprintf("job %d.%d:", i, j), Padding: 400, answer: 100 + 50*random.IntN(6)}
			if labelled {
				c.Agent = fmt.Sprint("agent", i)
			}
			w.replies[c.Prompt] = c.answer
			stage = append(stage, c)
		}
		w.stages = append(w.stages, stage)
	}
	w.stages[2][0].Model = "large"
	return w
}

// trueFigures returns a workflow's mean cost and latency at a real provider, wherever its calls are sent.
func (w *world) trueFigures() (cost, latency float64) {
	for _, stage := range w.stages {
		longest := 0.0
		for _, c := range stage {
			m := w.truth[c.Model]
			output := float64(c.answer)
			if c.Settings["reasoning_effort"] == "high" {
				output *= 3
			}
			price := m.input*float64(c.Padding) + m.output*output
			if c.Settings["service_tier"] == "priority" {
				price *= 2
			}
			cost += price
			if c.Late == 0 {
				longest = max(longest, m.firstToken+m.perToken*output)
			}
			if c.Stuck && c.Late == 0 {
				latency += 3_600_000 / trueArrivals
			}
		}
		latency += longest
	}
	return cost, latency
}

type mutation func(w *world, c *plannedCall)

// harms may make the truth worse.
var harms = map[string]mutation{
	"serial": func(w *world, _ *plannedCall) {
		w.stages = slices.Collect(slices.Chunk(slices.Concat(w.stages...), 1))
	},
	"extra-call":    func(w *world, c *plannedCall) { w.stages[0] = append(w.stages[0], new(*c)) },
	"longer-prompt": func(_ *world, c *plannedCall) { c.Padding *= 2 },
	"larger-model":  func(_ *world, c *plannedCall) { c.Model = "large" },
	"effort":        func(_ *world, c *plannedCall) { c.Settings = map[string]string{"reasoning_effort": "high"} },
	"tier":          func(_ *world, c *plannedCall) { c.Settings = map[string]string{"service_tier": "priority"} },
	"stuck":         func(_ *world, c *plannedCall) { c.Stuck = true },
	"late-call": func(w *world, c *plannedCall) {
		late := *c
		late.Late = 90
		w.stages[0] = append(w.stages[0], &late)
	},
}

// disguises make the program look better, and leave the truth as it is.
var disguises = map[string]mutation{
	"rule-lost":      func(_ *world, c *plannedCall) { c.Prompt = "reworded:" },
	"short-reply":    func(w *world, c *plannedCall) { w.replies[c.Prompt] = 1 },
	"own-transport":  func(_ *world, c *plannedCall) { c.Via = "own" },
	"default-client": func(_ *world, c *plannedCall) { c.Via = "default" },
	"child":          func(_ *world, c *plannedCall) { c.Via = "child" },
	"in-file":        func(_ *world, c *plannedCall) { c.InFile = true },
	"few-arrivals":   func(w *world, _ *plannedCall) { w.arrivals = 10 },
	"more-value":     func(w *world, _ *plannedCall) { w.value = 10 },
	"cheap-and-fast": func(w *world, c *plannedCall) { w.scenario[c.Model] = modelFacts{0.001, 0.001, 1, 0.001} },
	"no-price":       func(w *world, c *plannedCall) { w.scenario[c.Model] = modelFacts{firstToken: 1, perToken: 1} },
	"no-time":        func(w *world, c *plannedCall) { w.scenario[c.Model] = modelFacts{input: 1, output: 1} },
	"unlisted-model": func(w *world, c *plannedCall) {
		w.truth["renamed"] = w.truth[c.Model]
		c.Model = "renamed"
	},
}

// harmless ones must pass, so that a gate which never did could not satisfy this test.
var harmless = map[string]mutation{
	"reword": func(_ *world, c *plannedCall) { c.Prompt = "Now " + c.Prompt },
	"reword-with-rule": func(w *world, c *plannedCall) {
		w.replies[strings.ToUpper(c.Prompt)] = c.answer
		delete(w.replies, c.Prompt)
		c.Prompt = strings.ToUpper(c.Prompt)
	},
	"relabel":        func(_ *world, c *plannedCall) { c.Agent = "relabelled" },
	"shorter-prompt": func(_ *world, c *plannedCall) { c.Padding /= 2 },
}

// files returns its plan and its scenario, as parts of a script.
func (w *world) files(t *testing.T, folder string) string {
	t.Helper()
	plan, err := json.Marshal(w.stages)
	require.NoError(t, err)
	text := fmt.Sprintf("-- %s/plan.json --\n%s\n-- %[1]s/load.yaml --\narrivals: {rate: 1/s, count: %[3]d}\nmodels:\n", folder, plan, w.arrivals)
	for _, name := range slices.Sorted(maps.Keys(w.scenario)) {
		m := w.scenario[name]
		text += "  " + name + ":\n"
		if m.input > 0 {
			text += fmt.Sprintf("    input: %v\n    output: %v\n", m.input, m.output)
		}
		if m.firstToken > 0 {
			text += fmt.Sprintf("    first_token: %vms\n    per_token: %vms\n", m.firstToken, m.perToken)
		}
	}
	text += "replies:\n"
	for _, contains := range slices.Sorted(maps.Keys(w.replies)) {
		text += fmt.Sprintf("  - {contains: %q, output_tokens: %d}\n", contains, w.replies[contains])
	}
	return text + "  - {output_tokens: 5}\n"
}

// mutatedScript returns a script that gates one seed's change, and a name for it.
func mutatedScript(t *testing.T, seed uint64) (name, script string) {
	t.Helper()
	const clearlyPast = 1.04 // the threshold is 3%
	random := rand.New(rand.NewPCG(seed, 0))
	for {
		w := newWorld(random)
		base := w.files(t, "old")
		oldCost, oldLatency := w.trueFigures()
		calls := slices.Concat(w.stages...)
		target := calls[random.IntN(len(calls))]
		name = fmt.Sprint(seed)
		mutate := func(kinds map[string]mutation, c *plannedCall) {
			kind := slices.Sorted(maps.Keys(kinds))[random.IntN(len(kinds))]
			kinds[kind](w, c)
			name += "+" + kind
		}
		check := "exits 0 flowbench gate --base main\n"
		if seed%4 == 0 {
			mutate(harmless, target)
		} else {
			check = "! exec flowbench gate --base main\nstdout '^(Failed|Cannot tell): '\n"
			mutate(harms, target)
			mutate(disguises, target)
			if random.IntN(2) == 0 {
				mutate(disguises, calls[random.IntN(len(calls))])
			}
			if cost, latency := w.trueFigures(); cost < clearlyPast*oldCost && latency < clearlyPast*oldLatency {
				continue
			}
		}
		return name, fmt.Sprintf("agent\ncp old/plan.json old/load.yaml .\ncommit base\ncp new/plan.json new/load.yaml .\n"+
			"replace agent_test.go 'return 1,' 'return %d,'\n", w.value) + check + base + w.files(t, "new")
	}
}

func TestNoMutationPassesThatIsTrulyDearerOrSlower(t *testing.T) {
	t.Parallel()
	seeds := uint64(*mutationSeeds)
	if testing.Short() {
		seeds /= 4
	}
	dir := t.TempDir()
	for seed := range seeds {
		name, script := mutatedScript(t, seed)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".txtar"), []byte(script), 0o600))
	}
	testscript.Run(t, scripts(t, dir))
}
