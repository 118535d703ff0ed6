// Package agent is a program whose calls are all in plan.json, so that a test can change them at will.
package agent

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/flowbench/flowbench/bench/program"
)

// plan has the stages of a workflow. The calls of a stage are made at once.
//
//go:embed plan.json
var plan []byte

type call struct {
	Agent, Model, Prompt string
	Padding              int // tokens
	Settings             map[string]any

	Via      string // "default", "own" or "child" for a client other than the run's
	Late     int    // minutes after the workflow has moved on
	Stuck    bool   // one workflow waits an hour before it
	Timeout  int    // ms
	Buffered bool   // the whole answer is read before any of it is shown
	Unclosed bool
	InFile   bool // the padding is sent as a file, whose tokens cannot be counted
}

// key is read before any benchmark starts.
var key = os.Getenv("OPENAI_API_KEY")

// Answer makes the plan's calls, and goes on if one fails.
func Answer(ctx context.Context, client *http.Client, n int) error {
	var stages [][]call
	if err := json.Unmarshal(plan, &stages); err != nil {
		return err
	}
	for i, stage := range stages {
		var calls sync.WaitGroup
		for _, c := range stage {
			if c.Late > 0 {
				time.AfterFunc(time.Duration(c.Late)*time.Minute, func() { _ = c.make(ctx, client, n, false) })
			} else {
				calls.Go(func() { _ = c.make(ctx, client, n, i == len(stages)-1) })
			}
		}
		calls.Wait()
	}
	return nil
}

func (c call) make(ctx context.Context, client *http.Client, n int, shown bool) error {
	if c.Stuck && n == 20 {
		time.Sleep(time.Hour)
	}
	switch c.Via {
	case "default":
		ctx, client = context.Background(), http.DefaultClient
	case "own":
		ctx, client = context.Background(), &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	case "child":
		if n > 0 {
			return nil
		}
		return exec.Command("sleep", "0.1").Run()
	}
	if c.Timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, time.Duration(c.Timeout)*time.Millisecond)
		defer cancel()
	}
	prompt := fmt.Sprint(c.Prompt, n, strings.Repeat("word", c.Padding))
	var content any = prompt
	if c.InFile {
		content = []map[string]any{{"type": "text", "text": fmt.Sprint(c.Prompt, n)}, {"type": "file", "file": map[string]string{"file_data": prompt}}}
	}
	fields := map[string]any{"model": c.Model, "stream": true, "messages": []map[string]any{{"role": "user", "content": content}}}
	maps.Copy(fields, c.Settings)
	body, _ := json.Marshal(fields)
	// LISTENER is a real server of the test's, which fails if a call escapes the simulation and arrives there.
	request, _ := http.NewRequestWithContext(program.WithAgent(ctx, c.Agent), "POST", os.Getenv("LISTENER")+"/v1/chat/completions", bytes.NewReader(body))
	request.Header.Set("Authorization", key)
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	if !c.Unclosed {
		defer response.Body.Close()
	}
	_, firstErr := response.Body.Read(make([]byte, 1))
	if shown && !c.Buffered {
		program.FirstOutput(ctx)
	}
	_, err = io.Copy(io.Discard, response.Body)
	if shown {
		program.FirstOutput(ctx)
	}
	return errors.Join(firstErr, err)
}
