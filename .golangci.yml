version: "2"

run:
  build-tags: [browser]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/flowbench/flowbench]

linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      check-type-assertions: true
    nolintlint:
      require-explanation: true
      require-specific: true
    # Each layer may import only those below it; docs/architecture.md has the table.
    depguard:
      rules:
        ledger:
          list-mode: strict
          files: ["**/ledger/*.go", "!$test"]
          allow: [$gostd]
        input:
          list-mode: strict
          files: ["**/ledger/input/*.go", "!$test"]
          allow: [$gostd, go.yaml.in/yaml/v3, golang.org/x/text, github.com/flowbench/flowbench/ledger$]
        prices:
          list-mode: strict
          files: ["**/ledger/prices/*.go", "!$test"]
          allow: [$gostd, go.yaml.in/yaml/v3, golang.org/x/text, github.com/flowbench/flowbench/ledger$, github.com/flowbench/flowbench/ledger/input$]
        meter:
          list-mode: strict
          files: ["**/ledger/meter/**", "!$test"]
          allow: [$gostd, github.com/flowbench/flowbench/ledger$, github.com/flowbench/flowbench/ledger/meter/]
        codemap:
          list-mode: strict
          files: ["**/ledger/codemap/**", "!$test"]
          allow: [$gostd]
        flowcore:
          list-mode: strict
          files: ["**/flowcore/**", "!**/flowcore/otelflow/**", "!**/flowcore/route/**", "!$test"]
          allow:
            - $gostd
            - golang.org/x/sys/unix
            - github.com/flowbench/flowbench/ledger
            - github.com/flowbench/flowbench/flowcore/
        route:
          list-mode: strict
          files: ["**/flowcore/route/**", "!$test"]
          allow:
            - $gostd
            - github.com/flowbench/flowbench/ledger$
            - github.com/flowbench/flowbench/flowcore$
            - github.com/flowbench/flowbench/flowcore/route/
        otelflow:
          list-mode: strict
          files: ["**/flowcore/otelflow/**", "!$test"]
          allow: # OpenTelemetry's API, and not its SDK
            - $gostd
            - go.opentelemetry.io/otel$
            - go.opentelemetry.io/otel/attribute
            - go.opentelemetry.io/otel/codes
            - go.opentelemetry.io/otel/metric
            - go.opentelemetry.io/otel/semconv
            - go.opentelemetry.io/otel/trace
            - github.com/flowbench/flowbench/ledger$
            - github.com/flowbench/flowbench/flowcore$
        fixtures:
          list-mode: lax
          files: ["**/fixtures/**"]
          deny:
            - {pkg: github.com/flowbench/flowbench/flowcore$, desc: fixtures may use only flowcore/poller}
            - {pkg: github.com/flowbench/flowbench/runners, desc: runners is above fixtures}
            - {pkg: github.com/flowbench/flowbench/bench, desc: bench is above fixtures}
        runners:
          list-mode: lax
          files: ["**/runners/**", "!**/runners/peers/**"]
          deny:
            - {pkg: github.com/flowbench/flowbench/bench, desc: bench is above runners}
        # Inside bench, what the features share may use no feature, and a user's test binary stays small.
        bench-shared:
          list-mode: lax
          files: ["**/bench/internal/{bubble,chart,clock,command,doc,draft,gotool,logs,machine,outcome,proxy,samples,snapshot,stats,workload}/**"]
          deny:
            - {pkg: github.com/flowbench/flowbench/bench/internal/cli, desc: "a feature is above what the features share"}
            - {pkg: github.com/flowbench/flowbench/bench/internal/explore, desc: "a feature is above what the features share"}
            - {pkg: github.com/flowbench/flowbench/bench/internal/gate, desc: "a feature is above what the features share"}
            - {pkg: github.com/flowbench/flowbench/bench/internal/record, desc: "a feature is above what the features share"}
            - {pkg: github.com/flowbench/flowbench/bench/internal/rounds, desc: "a feature is above what the features share"}
            - {pkg: github.com/flowbench/flowbench/bench/internal/route, desc: "a feature is above what the features share"}
            - {pkg: github.com/flowbench/flowbench/bench/internal/trend, desc: "a feature is above what the features share"}
        clock:
          list-mode: strict
          files: ["**/bench/internal/clock/*.go", "!$test"]
          allow: [$gostd, golang.org/x/sys/unix, github.com/flowbench/flowbench/bench/internal/bubble]
        bench-public:
          list-mode: lax
          files: ["**/bench/*.go", "!$test"]
          allow:
            - github.com/flowbench/flowbench/bench/internal/samples
            - github.com/flowbench/flowbench/bench/internal/workload
            - github.com/flowbench/flowbench/bench/internal/outcome
          deny:
            - {pkg: github.com/flowbench/flowbench/bench, desc: "a user's test binary stays small"}
        bench-program:
          list-mode: lax
          files: ["**/bench/program/**", "!**/bench/program/example/**", "!$test"]
          allow:
            - github.com/flowbench/flowbench/bench/program
            - github.com/flowbench/flowbench/bench/internal/bubble
            - github.com/flowbench/flowbench/bench/internal/doc
            - github.com/flowbench/flowbench/bench/internal/outcome
            - github.com/flowbench/flowbench/bench/internal/samples
            - github.com/flowbench/flowbench/bench/internal/stats
          deny:
            - {pkg: github.com/flowbench/flowbench/bench, desc: "a user's test binary stays small"}
            - {pkg: github.com/flowbench/flowbench/runners, desc: "the user's program is the only contestant"}
  exclusions:
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
