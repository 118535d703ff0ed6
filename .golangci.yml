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
        prices:
          list-mode: strict
          files: ["**/ledger/prices/*.go", "!$test"]
          allow: [$gostd, go.yaml.in/yaml/v3, golang.org/x/text, github.com/flowbench/flowbench/ledger$]
        flowcore:
          list-mode: strict
          files: ["**/flowcore/**", "!$test"]
          allow:
            - $gostd
            - golang.org/x/sys/unix
            - github.com/flowbench/flowbench/ledger
            - github.com/flowbench/flowbench/flowcore/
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
  exclusions:
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
