package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/flowbench/flowbench/bench/internal/gate/verdict"
	"github.com/flowbench/flowbench/bench/internal/gotool"
	"github.com/flowbench/flowbench/bench/internal/outcome"
	"github.com/flowbench/flowbench/bench/internal/samples"
)

// tellStories runs each side of a program once more, for what no benchmark line may hold: the text of its prompts.
// Unless stories are asked for, it does so only where a cache has broken.
func (g *gateRun) tellStories(ctx context.Context) error {
	for _, c := range g.comparisons {
		if c.isControl || !c.OfProgram() || !g.Stories && !slices.ContainsFunc(c.rows, (*verdict.Row).BreaksCache) {
			continue
		}
		var stories [sides]*outcome.Story
		workflow := -1
		for _, s := range []side{after, before} { // both tell of the workflow that is now at the p95
			story, err := c.sampler.story(ctx, s, workflow)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if err != nil { // the verdict stands without it
				g.Warn(fmt.Sprintf("%s has no timeline: %v", c.Name, err))
				continue
			}
			stories[s], workflow = story, story.Workflow
		}
		if stories[before] != nil || stories[after] != nil {
			g.report.AddStories(c.Match, stories[before], stories[after])
		}
	}
	return nil
}

func (sm *sampler) story(ctx context.Context, s side, workflow int) (*outcome.Story, error) {
	v := sm.suites[s].version
	path := v.Scratch("json")
	env := []string{samples.StoryVariable + "=" + path, samples.StoryWorkflowVariable + "=" + strconv.Itoa(workflow)}
	if _, err := sm.run(ctx, s, 0, gotool.Run{Benchtime: "1x", Env: env}); err != nil {
		return nil, err
	}
	var story outcome.Story
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &story) != nil {
		return nil, fmt.Errorf("%s uses a release of bench/program that tells none", v.Name)
	}
	return &story, nil
}
