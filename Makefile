# Each target sets up the virtual environment that it needs.
PYTHON ?= python3
TORCH := torch==2.13.0
# Its dependencies need CUDA and clash with verl's. The part that calls rewards needs none of them.
OPENRLHF := openrlhf==0.11.2

BASE := .venv-base
FULL := .venv
CUDA := .venv-gpu
GPUS ?= 0
FUZZ ?= codec extractor edits configs frames tables
FUZZ_SECONDS ?= 180

export REWARDBOX_TEST_DATA ?= $(abspath $(wildcard ../shared/data))
export HF_HUB_DISABLE_TELEMETRY := 1

.PHONY: demo test test-fast test-gpu lint bench soak fuzz

demo: $(BASE)/installed
	@$(BASE)/bin/python examples/demo.py

test: $(FULL)/installed
	$(FULL)/bin/python -m pytest

test-fast: $(BASE)/installed-dev
	$(BASE)/bin/python -m pytest -n auto --maxprocesses 4 -m "not framework and not slow and not gpu"

# It uses only the GPUs that GPUS names, and takes torch's CUDA build.
test-gpu:
	@if nvidia-smi -L >/dev/null 2>&1; then \
		$(MAKE) $(CUDA)/installed && REWARDBOX_TEST_GPUS=$(GPUS) $(CUDA)/bin/python -m pytest -m gpu tests/kernel; \
	else echo "Skipped: nvidia-smi finds no GPU on this machine."; fi

lint: $(BASE)/installed-dev
	$(BASE)/bin/ruff check .
	$(BASE)/bin/ruff format --check .
	$(BASE)/bin/mypy
	$(BASE)/bin/lint-imports

bench: $(FULL)/installed
	$(FULL)/bin/python benchmarks/run.py $(ONLY)

soak: $(BASE)/installed-dev
	$(BASE)/bin/python benchmarks/soak.py
	$(BASE)/bin/python -m pytest -qs tests/sandbox/test_machines.py tests/remote/test_load.py -k "shortage or load"

fuzz: $(BASE)/installed-dev
	$(BASE)/bin/python -m pip install -qq atheris
	for target in $(FUZZ); do $(BASE)/bin/python tests/fuzz/fuzz.py $$target $(FUZZ_SECONDS) || exit; done

$(BASE)/installed: pyproject.toml
	$(PYTHON) -m venv $(BASE)
	$(BASE)/bin/python -m pip install -qq -e .
	@touch $@

$(BASE)/installed-dev: $(BASE)/installed
	$(BASE)/bin/python -m pip install -qq -e '.[dev]'
	@touch $@

$(CUDA)/installed: pyproject.toml
	$(PYTHON) -m venv $(CUDA)
	$(CUDA)/bin/python -m pip install -qq -e '.[dev,kernel]'
	@touch $@

# torch goes first and by pip, which honours a local CPU build. uv resolves the rest much faster.
$(FULL)/installed: pyproject.toml
	$(PYTHON) -m venv $(FULL)
	$(FULL)/bin/python -m pip install -qq $(TORCH) uv
	$(FULL)/bin/uv pip install -q --compile-bytecode --python $(FULL)/bin/python -e '.[dev,daytona,kernel,lm-eval,ray,trl,verifiers,verl]' \
		'lm-eval[api,hf]' aiohttp matplotlib pylatexenc
	$(FULL)/bin/uv pip install -q --python $(FULL)/bin/python --no-deps $(OPENRLHF)
	@touch $@
