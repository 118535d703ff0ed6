models:
  small: {input: 0.4, output: 1.6, first_token: 800ms, per_token: 10ms}
  large: {input: 3, output: 15, first_token: 1500ms, per_token: 20ms}
replies:
  - {output_tokens: 200}
