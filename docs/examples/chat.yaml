arrivals: {rate: 5/s, count: 2000}
models:
  large: {input: 3, output: 15}
tasks:
  - {name: reply, model: large, delay: {p50: 2s, p95: 12s}, input_tokens: 1500, output_tokens: 150, value: 1}
