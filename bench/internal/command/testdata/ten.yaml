arrivals: {rate: 1/s, count: 3}
models: {m: {input: 1, cache_read: 0.1, output: 4, first_token: 1s}}
replies:
  - {contains: PASS or FAIL, text: PASS}
  - {output_tokens: 100}
