# Dollars per million tokens. These prices are made up.
models:
  large: {input: 3, output: 15, cache_read: 0.30}
