# A question a second, on a tier that has little room to spare. The numbers are made up.
arrivals: {rate: 1/s, count: 100}
models:
  gpt-4.1:
    input: 2
    output: 8
    first_token: {p50: 500ms, p95: 1500ms}
    per_token: 15ms
    rpm: 150
    burst: 3s
  gpt-4.1-mini:
    input: 0.40
    output: 1.60
    first_token: {p50: 300ms, p95: 1s}
    per_token: 8ms
    rpm: 450
    burst: 3s
    fail: 10%
  claude-sonnet-5:
    efforts: {default: 0} # the judge answers in a word
    input: 3
    output: 15
    cache_read: 0.30
    cache_write: 3.75
    first_token: {p50: 700ms, p95: 2s}
    per_token: 15ms
tools:
  search: {p50: 200ms, p95: 900ms}
replies:
  - agent: planner
    text: "Prices\nSupport\nCompetitors"
  - agent: worker
    tool_call: {name: search, arguments: {query: churn by month}}
  - agent: worker # once it has searched
    text: Churn rose from 2% in May to 3% in June [Board report, July].
    wrong_text: I would guess that churn fell.
    output_tokens: {p50: 100, p95: 200}
  - agent: judge
    contains: I would guess
    text: FAIL. It guesses (13).
  - agent: judge
    text: PASS. It has a source and both periods (1, 5).
  - agent: thanks
    text: Thank you all for the great work!
    output_tokens: 60
