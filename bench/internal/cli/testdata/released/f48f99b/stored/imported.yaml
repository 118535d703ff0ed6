# Imported from a trace by flowbench. Each "after" was inferred from the span tree and
# from time, and each "wait" is a gap that the trace does not explain. Correct them freely.
#
# Values are missing. Add "value: N" to each task that delivers something, and
# "did_work: false" to each that does not; or import again with --value AGENT=N.
version: 1
name: gateway
models: {gpt-4o: {input: 2.75, output: 11.00}}
tasks:
  - {name: scout/model-1, agent: scout, delay: 800ms, model: gpt-4o, input_tokens: 1200, output_tokens: 80}
  - {name: scout/model-2, agent: scout, wait: 10ms, delay: 1s, model: gpt-4o, input_tokens: 1500, output_tokens: 120, after: [scout/model-1], labels: {order: inferred}}
