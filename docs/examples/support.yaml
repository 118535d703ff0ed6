arrivals: {rate: 2/s, count: 2000}
pace: true
models:
  small: {input: 0.15, output: 0.60, rpm: 500, tpm: 400000, first_token: {p50: 400ms, p95: 1s}, per_token: 8ms}
  large: {input: 3, output: 15, rpm: 500, tpm: 450000, first_token: {p50: 900ms, p95: 3s}, per_token: 18ms, errors: 1%}
tasks:
  - {name: triage, model: small, input_tokens: 800, output_tokens: 40, value: 0}
  - {name: answer, model: large, input_tokens: 2500, output_tokens: {p50: 300, p95: 700}, value: 1,
     needs: triage, retries: 2, backoff: {first: 500ms, max: 8s, jitter: true}}
