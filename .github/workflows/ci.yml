name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - run: .ci/run

  gate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - name: Gate against the merge base
        shell: bash # with pipefail, so that tee hides no failure
        env:
          TARGET: ${{ github.event.pull_request.base.sha }}
        run: |
          go build -o .bin/flowbench ./bench/cmd/flowbench
          .bin/flowbench gate --base "$(git merge-base "$TARGET" HEAD)" --bench 'Six|Thanks|Exchange|Dispatch' \
            --format markdown --raw gate-results ./bench | tee -a "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: gate-results
          path: gate-results
