# A provider for flowbench serve. The numbers are made up.
models:
  small: {input: 0.40, output: 1.60, first_token: {p50: 300ms, p95: 1s}, per_token: 8ms, rpm: 600}
  large: {input: 3, output: 15, cache_read: 0.30, cache_write: 3.75, first_token: 700ms, per_token: 15ms}
replies:
  - {contains: degrees, text: Take a coat.}
  - {contains: weather, tool_call: {name: forecast, arguments: {city: Oslo}}}
  - {text: Hello from a simulated model.}
