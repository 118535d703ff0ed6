name: "<b>x</b>\nBenchmarkFake 1 1 ns/op"
rates: {per_attempt: 0.01}
tasks:
  - {name: "<script>x</script>", delay: 2ms, value: 1}
  - {name: "a|b", delay: 1ms, value: 0}
  - {name: "a/b=c", delay: 1ms, value: 2, fail: true}
  - {name: "line\nbreak", delay: 1ms, value: 3}
  - {name: "\e[31mred", delay: 1ms, value: 4}
