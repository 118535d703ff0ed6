# Run "make help" for the targets and their variables.

LINT_VERSION := v2.15.0
ACTIONLINT_VERSION := v1.7.12
MODULES := $(dir $(wildcard go.mod flowcore/otelflow/go.mod fixtures/trace/sdktest/go.mod runners/peers/go.mod))
FLOWBENCH := .bin/flowbench
LINT := .bin/golangci-lint-$(LINT_VERSION)
ACTIONLINT := .bin/actionlint-$(ACTIONLINT_VERSION)

# A user's text reaches the recipes through the environment, unexpanded, so that
# a $, a | or a quote in it stays text.
VARIABLES := BENCH ROUNDS SCENARIO BASE SNAPSHOT RUNNER
$(foreach v,$(VARIABLES),$(eval override $v := $$(value $v)))
export $(VARIABLES)

BASELINE_BENCH := ^Benchmark(Six|Thanks)$$

.PHONY: help compare baseline peers scale load routing memory profile gate report check test test-full test-released test-example test-browser lint $(FLOWBENCH)

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.* ## /\1\t/p' Makefile | expand -t 14

compare: $(FLOWBENCH) ## measure into results/<time>-<commit>/ [BENCH=regexp ROUNDS=10 SCENARIO=file]
	@if [ -n "$$SCENARIO" ]; then default='^BenchmarkScenario$$'; set -- -- -scenario "$$SCENARIO"; else default='$(BASELINE_BENCH)'; fi; \
	exec $(FLOWBENCH) rounds ./bench --bench "$${BENCH:-$$default}" --rounds "$${ROUNDS:-10}" \
		--save "results/$$(date -u +%Y%m%dT%H%M%SZ)-$$(git rev-parse --short HEAD 2>/dev/null || echo nogit)" "$$@"

baseline: $(FLOWBENCH) ## replace results/baseline/, the committed reference [ROUNDS=10]
	@$(FLOWBENCH) rounds ./bench --bench '$(BASELINE_BENCH)' --rounds "$${ROUNDS:-10}" --save results/baseline --replace
	@$(FLOWBENCH) report results/baseline -o docs/timeline.svg

peers: $(FLOWBENCH) ## measure beside other Go libraries, replacing results/peers/ [BENCH=regexp ROUNDS=10]
	@$(FLOWBENCH) rounds ./runners/peers --bench "$${BENCH:-.}" --rounds "$${ROUNDS:-10}" --save results/peers --replace

scale: $(FLOWBENCH) ## measure up to 10,000 tasks in flight, replacing results/scale/ [ROUNDS=10]
	@$(FLOWBENCH) rounds ./bench --bench '^BenchmarkScale$$' --rounds "$${ROUNDS:-10}" --save results/scale --replace

load: $(FLOWBENCH) ## measure a long tail, bursts and a retry storm, replacing results/load/ [ROUNDS=10]
	@$(FLOWBENCH) rounds ./bench --bench '^BenchmarkLoad$$' --rounds "$${ROUNDS:-10}" --save results/load --replace

routing: $(FLOWBENCH) ## measure always-cheap, always-dear and the router, replacing results/routing/
	@$(FLOWBENCH) rounds ./bench/program/example --bench '^BenchmarkRouting$$' --rounds 6 --benchtime 1ms --save results/routing --replace

memory: $(FLOWBENCH) ## measure flowcore's memory for 10 million packets, and for a million waiting jobs (7 GB) [ROUNDS=1]
	@$(FLOWBENCH) rounds ./flowcore --bench 'Memory|Parked' --rounds "$${ROUNDS:-1}"

profile: ## write CPU and allocation profiles to .out/ [RUNNER=flow-poll BENCH=Exchange]
	@scripts/profile.sh "$${RUNNER:-flow-poll}" "$${BENCH:-Exchange}"

gate: $(FLOWBENCH) ## measure BASE and the working tree now, and give a verdict [BASE=main BENCH=regexp]
	@$(FLOWBENCH) gate --base "$${BASE:-main}" --bench "$${BENCH:-Six|Thanks|Exchange|Dispatch}" ./bench

report: $(FLOWBENCH) ## write .out/report.html [SNAPSHOT=results/baseline]
	@mkdir -p .out
	$(FLOWBENCH) report "$${SNAPSHOT:-results/baseline}" -o .out/report.html

check: $(FLOWBENCH) ## verify the committed snapshots, and diff a short run against the baseline
	$(FLOWBENCH) verify $(sort $(dir $(wildcard results/[a-z]*/manifest.json)) results/baseline/)
	@$(FLOWBENCH) rounds ./bench --bench '$(BASELINE_BENCH)' --rounds 4 --benchtime 1ms --save .out/check --replace >/dev/null
	go tool benchstat -ignore cpu,goos,goarch -row .name,/thanks,/runner baseline=results/baseline/bench.txt now=.out/check/bench.txt
	$(FLOWBENCH) diff results/baseline .out/check

test: ## run the tests, shuffled and with leak checks, but for the gate's longest
	@for module in $(MODULES); do (cd $$module && go test -short -vet=off -shuffle=on -count=1 -parallel=8 ./...) || exit; done

test-full: ## run all of them, with the race detector, which needs a C compiler
	@for module in $(MODULES); do (cd $$module && GORACE=atexit_sleep_ms=0 go test -race -shuffle=on -count=1 -parallel=8 -timeout=30m ./...) || exit; done

test-released: ## run only the tests of what the releases' docs promised, which "make test" includes
	go test -count=1 -run='^TestReleased$$' ./bench/internal/cli

# The example is not among the MODULES: each SDK takes minutes and 3 GB to compile. So they are
# compiled one at a time, and with no flag that would keep the linter from using the same build.
test-example: $(LINT) ## test, vet and lint bench/program/example on the real SDKs, and run its benchmarks once
	go test -C bench/program/example -p 1 -vet=all -shuffle=on -bench=. -benchtime=1x -skip=Throughput/workflows=6000
	go test -count=1 -run='^TestReleased$$/./sdks' ./bench/internal/cli -sdks
	go test -count=1 -timeout=20m -run='^TestScripts$$/record_example' ./bench/internal/cli -sdks
	cd bench/program/example && "$(CURDIR)/$(LINT)" run

test-browser: ## open the report in Chromium, wide and narrow [CHROMIUM=path]
	go test -tags browser -count=1 -run Browser ./bench/internal/cli

lint: $(LINT) $(ACTIONLINT) ## run actionlint, go vet and golangci-lint
	@$(ACTIONLINT) .github/workflows/*.yml
	@for module in $(MODULES); do (cd $$module && go vet ./... && "$(CURDIR)/$(LINT)" run) || exit; done

$(FLOWBENCH):
	@go build -o $@ ./bench/cmd/flowbench

$(LINT):
	GOBIN="$(CURDIR)/.bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	@mv .bin/golangci-lint $@

$(ACTIONLINT):
	GOBIN="$(CURDIR)/.bin" go install github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT_VERSION)
	@mv .bin/actionlint $@
