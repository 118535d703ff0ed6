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
            - github.com/flowbench/flowbench/flowcore/internal/watch$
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
        # Inside bench the order is measure, store, judge, show, cli. Each rule denies
        # all of bench but what it lists, so a new folder has to be given a place.
        bench-base:
          list-mode: lax
          files: ["**/bench/internal/samples/**", "**/bench/internal/usertext/**"]
          allow: # for their own external tests
            - github.com/flowbench/flowbench/bench/internal/samples
            - github.com/flowbench/flowbench/bench/internal/usertext
          deny:
            - {pkg: github.com/flowbench/flowbench/bench, desc: "samples and usertext are below all the rest"}
        bench-measure:
          list-mode: lax
          files: ["**/bench/internal/measure/**"]
          allow:
            - github.com/flowbench/flowbench/bench/internal/samples
            - github.com/flowbench/flowbench/bench/internal/usertext
            - github.com/flowbench/flowbench/bench/internal/measure/
          deny:
            - {pkg: github.com/flowbench/flowbench/bench, desc: "measure comes first"}
        bench-store:
          list-mode: lax
          files: ["**/bench/internal/store/**"]
          allow:
            - github.com/flowbench/flowbench/bench/internal/samples
            - github.com/flowbench/flowbench/bench/internal/usertext
            - github.com/flowbench/flowbench/bench/internal/measure/
            - github.com/flowbench/flowbench/bench/internal/store/
          deny:
            - {pkg: github.com/flowbench/flowbench/bench, desc: "store may use only measure"}
        bench-judge:
          list-mode: lax
          files: ["**/bench/internal/judge/**"]
          allow:
            - github.com/flowbench/flowbench/bench/internal/samples
            - github.com/flowbench/flowbench/bench/internal/usertext
            - github.com/flowbench/flowbench/bench/internal/measure/
            - github.com/flowbench/flowbench/bench/internal/store/
            - github.com/flowbench/flowbench/bench/internal/judge/
          deny:
            - {pkg: github.com/flowbench/flowbench/bench, desc: "judge may use only measure and store"}
        bench-show:
          list-mode: lax
          files: ["**/bench/internal/show/**"]
          allow:
            - github.com/flowbench/flowbench/bench/internal/samples
            - github.com/flowbench/flowbench/bench/internal/usertext
            - github.com/flowbench/flowbench/bench/internal/measure/attribute
            - github.com/flowbench/flowbench/bench/internal/measure/cascade
            - github.com/flowbench/flowbench/bench/internal/measure/experiment
            - github.com/flowbench/flowbench/bench/internal/measure/forecast
            - github.com/flowbench/flowbench/bench/internal/measure/outcomes
            - github.com/flowbench/flowbench/bench/internal/measure/workload
            - github.com/flowbench/flowbench/bench/internal/store/
            - github.com/flowbench/flowbench/bench/internal/judge/bisect
            - github.com/flowbench/flowbench/bench/internal/judge/stats
            - github.com/flowbench/flowbench/bench/internal/judge/trend
            - github.com/flowbench/flowbench/bench/internal/judge/verdict
            - github.com/flowbench/flowbench/bench/internal/show/
          deny:
            - {pkg: github.com/flowbench/flowbench/bench, desc: "show is given results, and takes no samples"}
        bench-cli:
          list-mode: lax
          files: ["**/bench/internal/cli/**"]
          allow:
            - github.com/flowbench/flowbench/bench/internal/
          deny:
            - {pkg: github.com/flowbench/flowbench/bench, desc: "nothing internal may use the public package"}
        bench-public:
          list-mode: lax
          files: ["**/bench/*.go", "!$test"]
          allow:
            - github.com/flowbench/flowbench/bench/internal/samples
            - github.com/flowbench/flowbench/bench/internal/measure/workload
          deny:
            - {pkg: github.com/flowbench/flowbench/bench, desc: "the public package only measures, so that a user's test binary stays small"}
        bench-program:
          list-mode: lax
          files: ["**/bench/program/**", "!**/bench/program/example/**"]
          allow:
            - github.com/flowbench/flowbench/bench/program
            - github.com/flowbench/flowbench/bench/internal/samples
            - github.com/flowbench/flowbench/bench/internal/usertext
            - github.com/flowbench/flowbench/bench/internal/show/table
          deny:
            - {pkg: github.com/flowbench/flowbench/bench, desc: "a user's test binary stays small"}
            - {pkg: github.com/flowbench/flowbench/runners, desc: "the user's program is the only contestant"}
  exclusions:
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
