# Three models for BenchmarkRouting. The numbers are made up, and routing_test.go says who solves what.
arrivals: {rate: 2/s, count: 1000}
models:
  small: {input: 0.10, output: 0.40, first_token: {p50: 300ms, p95: 900ms}, per_token: 5ms, errors: 1%}
  medium: {input: 0.40, output: 1.60, first_token: {p50: 400ms, p95: 1200ms}, per_token: 8ms}
  large: {input: 3, output: 15, first_token: {p50: 800ms, p95: 2s}, per_token: 15ms}
tools:
  tests: {p50: 300ms, p95: 1s}
