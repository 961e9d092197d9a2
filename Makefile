# Everyday commands, over CMake's presets. PRESET=cpu leaves CUDA out.

PRESET ?= default
BUILD := $(if $(filter default,$(PRESET)),build,build-$(PRESET))
OPWRIGHT := $(BUILD)/bin/opwright
JOBS ?= $(shell nproc)

.PHONY: demo test bench lint opwright

demo: opwright
	$(OPWRIGHT) check src/ops/group_norm/SkipGroupNorm.yaml
	$(OPWRIGHT) test src/ops/*/cases/*.json
	$(OPWRIGHT) bench bench/quick.jsonl

test: $(BUILD)/build.ninja
	cmake --build --preset $(PRESET) -j $(JOBS)
	ctest --preset $(PRESET) -j $(JOBS)

bench: opwright
	$(OPWRIGHT) bench bench/workloads.jsonl --peers bench/peers-h100.csv

lint: .deps/lint-ready $(BUILD)/build.ninja
	tools/lint.sh $(BUILD)

opwright: $(BUILD)/build.ninja
	cmake --build --preset $(PRESET) -j $(JOBS) --target opwright_cli

$(BUILD)/build.ninja: | .deps/ready
	cmake --preset $(PRESET)

.deps/ready: tools/setup.sh tools/fetch_libraries.py
	tools/setup.sh
	touch $@

.deps/lint-ready: .deps/ready
	tools/setup.sh --lint
	touch $@
