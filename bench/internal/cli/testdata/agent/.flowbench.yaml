# Real time is left out, so that the verdicts do not depend on the machine.
thresholds:
  - {unit: ns/op, threshold: off}
  - {unit: cpu-ns/op, threshold: off}
  - {unit: B/op, threshold: off}
  - {unit: allocs/op, threshold: off}
