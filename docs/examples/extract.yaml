arrivals: {rate: 1/s, count: 2000}
models:
  cheap: {input: 0.80, output: 4, fail: 25%, first_token: {p50: 500ms, p95: 1.2s}, per_token: 10ms}
  dear: {input: 3, output: 15, fail: 2%, first_token: {p50: 900ms, p95: 2.5s}, per_token: 18ms}
tasks:
  - {name: extract, model: cheap, input_tokens: 3000, output_tokens: {p50: 200, p95: 350}, value: 1}
