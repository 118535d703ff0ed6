# Recorded times cannot stand beside the gaps of scenario.yaml.
arrivals: {times: [0s, 2ms]}
tasks: [{name: ask, delay: 1ms, tokens: 10}]
