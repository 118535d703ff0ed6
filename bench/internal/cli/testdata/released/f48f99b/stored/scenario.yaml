# With times.yaml, every key of the release. The hash covers them all, so none can be dropped unnoticed.
version: 1
name: every key
limit: 8
deadline: 1h
budget: 100
seed: 7
pace: true
arrivals: {rate: 500/s, count: 3, gaps: {cv: 2}}
rates: {per_1k_tokens: 0.002, per_message: 0.0003, per_attempt: 0.0005, push: 0.0001, pull: 0.00005, async: 0.0002, pop: 0.00005}
models:
  large:
    input: 3
    output: 15
    cache_read: 0.30
    cache_write: 4
    tiers: [{above: 1500, input: 6, output: 22, cache_read: 0.60, cache_write: 8}]
    capacity: 80
    first_token: {p50: 1ms, p95: 2ms}
    per_token: {mean: 1us}
    rpm: 6000
    tpm: 90000000
    burst: 30s
    fail: 1%
    errors: 2%
  small: {input: 0.15, output: 0.60}
review: {reviewers: 2, delay: 1ms, open: 8, auto: true}
replies:
  - {model: large, agent: writer, contains: Judge, text: PASS, wrong_text: FAIL, output_tokens: 20, stall: 1%, cut: 2%}
  - {tool_call: {name: search, arguments: {query: tides}}}
tools: {search: {p50: 80ms, p95: 400ms}}
tasks:
  - name: write
    agent: writer
    workflow: essay
    labels: {prompt: v2}
    wait: 2ms
    value: 50
    model: large
    input_tokens: 2000
    output_tokens: {samples: [900, 1000]}
    cache_read_tokens: 500
    cache_write_tokens: 100
    fail: {times: 1, rate: 1%, model: small, output_tokens: 0}
    retries: 2
    backoff: {first: 1ms, max: 3ms, jitter: true}
    hedge: 10m
    timeout: 30m
  - {name: draft, workflow: essay, needs: [write], delay: 2ms, value: 9, reject: true, tokens: 100, estimated: true}
  - {name: cheer, workflow: essay, after: [draft], delay: 2ms, did_work: false, messages: 3, unmetered: true}
summary: {delay: 4ms, value: 5, model: small, tokens: 50, per_task: {tokens: 10}}
