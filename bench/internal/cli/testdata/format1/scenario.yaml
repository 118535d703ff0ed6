# Every key of format 1.
version: 1
name: every key
limit: 8
deadline: 1h
budget: 100
rates: {per_1k_tokens: 0.002, per_message: 0.0003, per_attempt: 0.0005, push: 0.0001, pull: 0.00005, async: 0.0002, pop: 0.00005}
models:
  large: {input: 3, output: 15, cache_read: 0.30, cache_write: 4, capacity: 8}
review: {reviewers: 2, delay: 1ms, open: 8, auto: true}
tasks:
  - name: write
    agent: writer
    labels: {prompt: v2}
    wait: 2ms
    delay: 5ms
    value: 50
    model: large
    input_tokens: 2000
    output_tokens: 1000
    cache_read_tokens: 500
    cache_write_tokens: 100
    fail: {times: 1, output_tokens: 0}
    retries: 2
    backoff: 3ms
    timeout: 1h
  - {name: draft, needs: [write], delay: 2ms, value: 9, reject: true, tokens: 100}
  - {name: cheer, after: [draft], delay: 2ms, did_work: false, messages: 3}
summary: {delay: 4ms, value: 5, tokens: 50, per_task: {tokens: 10}}
