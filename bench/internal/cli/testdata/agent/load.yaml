arrivals: {rate: 1/s, count: 30}
models:
  small: {input: 1, output: 4, first_token: 400ms, per_token: 5ms}
  large: {input: 3, output: 15, first_token: 800ms, per_token: 10ms}
replies:
  - {contains: Make a plan, output_tokens: 100}
  - {contains: Work on, output_tokens: 400}
  - {output_tokens: 200}
