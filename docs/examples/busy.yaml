# One request a second, on a tier that has little room for a second call in each. The numbers are made up.
arrivals: {rate: 1/s, count: 1000}
limit: 8
models:
  large: {input: 3, output: 15, rpm: 130, burst: 5s}
tasks:
  - {name: answer, model: large, delay: {p50: 2s, p95: 6s}, input_tokens: 2000, output_tokens: 300, value: 10, retries: 1}
  - {name: thanks, model: large, delay: 1s, input_tokens: 2300, output_tokens: 10, did_work: false, after: answer, retries: 1}
