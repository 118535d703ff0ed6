name: flowbench gate
description: Fail a change that makes a repository's Go benchmarks or agent programs worse.

inputs:
  base:
    description: The branch, tag or commit to compare with. By default the event decides.
    default: ""
  packages:
    description: The packages to measure, separated by white space.
    default: ./...
  bench:
    description: A regular expression that chooses the benchmarks, as for go test -bench.
    default: .
  args:
    description: More arguments for flowbench gate. Quotes group words, and nothing is expanded.
    default: ""
  working-directory:
    description: The folder of the Go module, or of .flowbench.yaml.
    default: .

outputs:
  raw:
    description: The folder with the samples, old.txt and new.txt.
    value: ${{ steps.gate.outputs.raw }}

runs:
  using: composite
  steps:
    - id: gate
      shell: bash
      # Values reach the script only through its environment, so that they stay text.
      env:
        GATE_BASE: ${{ inputs.base }}
        GATE_PACKAGES: ${{ inputs.packages }}
        GATE_BENCH: ${{ inputs.bench }}
        GATE_ARGS: ${{ inputs.args }}
        GATE_DIRECTORY: ${{ inputs.working-directory }}
        EVENT_PULL_BASE: ${{ github.event.pull_request.base.sha }}
        EVENT_PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        EVENT_QUEUE_BASE: ${{ github.event.merge_group.base_ref }}
        EVENT_BEFORE: ${{ github.event.before }}
        EVENT_DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: bash "$GITHUB_ACTION_PATH/gate.sh"
