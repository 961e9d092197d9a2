# Everyday commands, over CMake's presets. PRESET=cpu leaves CUDA out.

PRESET ?= default
BUILD := $(if $(filter default,$(PRESET)),build,build-$(PRESET))
OPWRIGHT := $(BUILD)/bin/opwright
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 60
GPU ?= gpu
PROBLEMS ?= 150
SWEEP = .deps/venv/bin/python bench/make_sweep.py --count $(PROBLEMS) --most-megabytes 200
CONDA_CPU = $(subst x86_,,$(shell uname -m))

.PHONY: demo bench lint fuzz everything opwright test test-asan test-examples test-gpu test-manual
.PHONY: test-models test-onnxruntime test-tensorrt test-torch test-tsan test-wheel
.PHONY: fit-costs check-defaults wheel pytest-torch pytest-torch-oldest

demo: opwright
	$(OPWRIGHT) check operators/group_norm/spec.yaml
	$(OPWRIGHT) test operators/*/cases/*.json
	$(OPWRIGHT) bench bench/quick.jsonl

test: everything
	ctest --preset $(PRESET) -j $(JOBS)

# The first command fails where there is no GPU, since the others would only skip its tests.
test-gpu: opwright
	$(OPWRIGHT) test --device cuda operators/*/cases/*.json
	$(MAKE) test test-tensorrt test-torch test-examples test-manual

test-examples: .deps/torch/ready everything
	tests/examples/run.sh $(BUILD) .deps/torch

test-manual: .deps/torch/ready everything
	OPWRIGHT_PREFIX=$(BUILD) PYTHONPATH=$(BUILD)/python .deps/torch/bin/python -m pytest -rs \
	  tests/manual

test-models: opwright .deps/torch/ready
	OPWRIGHT_PREFIX=$(BUILD) PYTHONPATH=bench .deps/torch/bin/python -m pytest \
	  tests/model/architectures_test.py tests/model/detectors_test.py

# `make test` has the newest ONNX Runtime, and this the oldest that is supported.
test-onnxruntime: opwright .deps/onnxruntime-oldest/ready
	OPWRIGHT_PREFIX=$(BUILD) .deps/onnxruntime-oldest/bin/python -m pytest tests/onnxruntime

test-tensorrt: everything
	tests/tensorrt/real_runtimes.sh $(BUILD)

test-torch: $(BUILD)/build.ninja .deps/ready
	cmake --build --preset $(PRESET) -j $(JOBS) --target python_harness
	$(MAKE) -j $(JOBS) --output-sync pytest-torch pytest-torch-oldest

pytest-torch pytest-torch-oldest: pytest-%: .deps/%/ready
	PYTHONPATH=$(BUILD)/python .deps/$*/bin/python -m pytest $(TORCH_TESTS)

# These are the tests that rest on PyTorch's private names.
pytest-torch-oldest: TORCH_TESTS = tests/python/accelerate*_test.py \
  tests/python/architectures_test.py tests/python/backend_test.py

test-asan: .deps/clang-ready

test-asan test-tsan: test-%: .deps/ready
	cmake --preset $*
	cmake --build --preset $* -j $(JOBS)
	ctest --preset $* -j $(JOBS)

fuzz: .deps/clang-ready
	cmake --preset asan
	cmake --build build-asan -j $(JOBS) --target fuzzers
	tests/fuzz/run.sh build-asan $(FUZZ_SECONDS)

wheel: .deps/wheel-tools/ready .deps/wheel-compiler/ready
	tools/wheel.sh

# WHEEL=FILE tests that one, instead of building some for one kind of GPU.
test-wheel: .deps/wheel-tools/ready .deps/newer-python/ready
	tests/python/wheel.sh $(WHEEL)

bench: opwright
	$(OPWRIGHT) bench bench/workloads.jsonl --peers bench/peers-h100.csv

# GPU=NAME names the measurements, which belong in the repository with the tables that they give.
fit-costs: opwright
	cmake --build --preset $(PRESET) -j $(JOBS) --target fit_costs
	mkdir -p bench/measurements
	$(SWEEP) --policies > bench/measurements/$(GPU).jsonl
	$(OPWRIGHT) bench bench/measurements/$(GPU).jsonl --device cuda --candidates \
	  --json bench/measurements/$(GPU).json
	$(BUILD)/bin/fit_costs bench/measurements/$(GPU).jsonl bench/measurements/$(GPU).json

# Its seed is not that of the fit. The whole GPU is 0.
check-defaults: opwright
	$(SWEEP) --seed 1 > $(BUILD)/sweep.jsonl
	for count in 0 64 16; do $(OPWRIGHT) bench $(BUILD)/sweep.jsonl --device cuda --candidates \
	  --multiprocessors $$count > $(BUILD)/sweep-$$count.txt || exit; done
	grep 'The default is' $(BUILD)/sweep-*.txt

lint: .deps/lint-ready .deps/actionlint/ready $(BUILD)/build.ninja
	tools/lint.sh $(BUILD)

everything: $(BUILD)/build.ninja
	cmake --build --preset $(PRESET) -j $(JOBS)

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

.deps/clang-ready: .deps/ready
	tools/setup.sh --clang
	touch $@

# About 6 GB each, since PyPI's PyTorch cannot be imported without its CUDA libraries.
.deps/torch/ready: tests/python/requirements.txt
.deps/torch-oldest/ready: tests/python/requirements-oldest.txt
.deps/torch/ready .deps/torch-oldest/ready: | .deps/ready
	.deps/venv/bin/python -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile -r $<
	touch $@

.deps/onnxruntime-oldest/ready: | .deps/ready
	.deps/venv/bin/python -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check onnxruntime==1.24.1 onnx pytest
	touch $@

FETCH = .deps/venv/bin/python tools/fetch_environment.py $(@D)

.deps/actionlint/ready: | .deps/ready
	$(FETCH) actionlint shellcheck
	touch $@

.deps/newer-python/ready: | .deps/ready
	$(FETCH) 'python 3.14.* *_cp314'
	touch $@

# The oldest Python that the stable ABI's wheel serves.
.deps/wheel-tools/ready: | .deps/ready
	$(FETCH) 'python 3.12.*' pip patchelf
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check abi3audit auditwheel
	touch $@

# Its specs file would write this folder into the run path of all that it links.
.deps/wheel-compiler/ready: | .deps/ready
	$(FETCH) 'gxx_impl_linux-$(CONDA_CPU) 12.*' 'sysroot_linux-$(CONDA_CPU) 2.28.*'
	sed -i 's/%{!static:-rpath [^}]*}//' $(@D)/lib/gcc/*/*/specs
	touch $@
