# Each target sets up the virtual environment that it needs.
PYTHON ?= python3
TORCH := torch==2.13.0
# Its dependencies need CUDA and clash with verl's. The part that calls rewards needs none of them.
OPENRLHF := openrlhf==0.11.2
# The extras admit older releases, which a resolver might settle for.
NEWEST := 'trl>=1.20' 'verl>=0.9.1; python_version < "3.13"' 'lm-eval[api,hf]>=0.4.13' \
	'datasets>=3' 'huggingface_hub>=1.0'

BASE := .venv-base
FULL := .venv
SWIFT := .venv-swift
TRAINERS := .venv-trainers
CUDA := .venv-gpu
GPUS ?= 0
OLD_TRAINERS ?= trl-0.19.0 trl-0.24.0 verl-0.6.1 openrlhf-0.8.11
FUZZ ?= codec extractor edits configs frames tables
FUZZ_SECONDS ?= 180

export REWARDBOX_TEST_DATA ?= $(abspath $(wildcard ../shared/data))
export HF_HUB_DISABLE_TELEMETRY := 1
# The tests start hundreds of interpreters, each of which would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-fast test-gpu wheels test-trainers test-old-trainers test-hosts lint bench agree soak fuzz

demo: $(BASE)/installed
	@$(BASE)/bin/python examples/demo.py

test: $(FULL)/installed $(SWIFT)/installed
	$(FULL)/bin/python -m pytest -n auto --maxprocesses 4 --dist loadfile

test-fast: $(BASE)/installed-dev
	$(BASE)/bin/python -m pytest -n auto --maxprocesses 4 -m "not framework and not slow and not gpu"

# It uses only the GPUs that GPUS names. With PYTHON=, it uses that environment and installs nothing.
ifeq ($(origin PYTHON),command line)
GPU_PYTHON := $(PYTHON)
else
GPU_PYTHON := $(CUDA)/bin/python
GPU_SET_UP := $(MAKE) $(CUDA)/installed &&
endif
ON_THE_GPU = $(GPU_SET_UP) REWARDBOX_TEST_GPUS=$(GPUS) $(GPU_PYTHON) tests/support/from_source.py
# The most telling part is first. None starts a test after seven minutes, and PART=2 runs only one.
PART ?= 1 2 3 4
KERNEL_TESTS := tests/envs/kernel
GPU_PART_1 := $(KERNEL_TESTS)/test_timed.py
GPU_PART_2 := $(KERNEL_TESTS)/test_host_code.py $(KERNEL_TESTS)/test_as_on_a_gpu.py
GPU_PART_3 := $(KERNEL_TESTS)/test_checks.py
GPU_PART_4 := $(KERNEL_TESTS) $(addprefix --ignore=,$(GPU_PART_1) $(GPU_PART_2) $(GPU_PART_3))
test-gpu:
	@if ! nvidia-smi -L >/dev/null 2>&1; then echo "Skipped: nvidia-smi finds no GPU on this machine."; exit; fi; \
	$(foreach part,$(PART),echo "Part $(part) of 4"; \
		$(ON_THE_GPU) -m pytest -m gpu --session-timeout=420 $(or $(GPU_PART_$(part)),$(error PART is 1, 2, 3 or 4)) || failed=1;) \
	exit $${failed:-0}

# For a node with torch and Triton, and no network. `make test-gpu PYTHON=...` takes what it lacks from these.
FOR_PYTHON ?= 3.12
FOR_MACHINE ?= x86_64
wheels: $(BASE)/installed
	$(BASE)/bin/python -m pip download -q --dest wheels --only-binary=:all: --python-version $(FOR_PYTHON) \
		$(foreach libc,2014 _2_17 _2_27 _2_28,--platform manylinux$(libc)_$(FOR_MACHINE)) -r tests/support/gpu_requirements.txt

# verl's and OpenRLHF's own trainers, on a CPU. ONLY= picks tests, as pytest's -k does.
test-trainers: $(TRAINERS)/installed
	$(TRAINERS)/bin/python -m pytest tests/trainers -k '$(ONLY)' --durations 0

# Each name is a file in tests/plugins/old_trainers/stacks, and gets an environment of its own.
test-old-trainers: $(OLD_TRAINERS:%=.venv-old-%/installed)
	for name in $(OLD_TRAINERS); do .venv-old-$$name/bin/python -m pytest tests/plugins/old_trainers || exit; done

# All of the real completions, on a conda-forge Python and under gVisor.
test-hosts: $(BASE)/installed-dev
	.ci/hosts
	REWARDBOX_TEST_STRIDE=1 $(BASE)/bin/python -m pytest tests/core/sandbox/test_hosts.py

lint: $(BASE)/installed-dev
	$(BASE)/bin/ruff check .
	$(BASE)/bin/ruff format --check .
	$(BASE)/bin/mypy
	$(BASE)/bin/lint-imports

bench: $(FULL)/installed
	PYTHONPATH=tests $(FULL)/bin/python -m benchmarks $(ONLY)

# It reads clones of public repositories under $REWARDBOX_CLONES.
ifneq ($(filter gpu%,$(ONLY)),)
agree:
	$(ON_THE_GPU) -m benchmarks.agreement $(ONLY)
else
agree: $(FULL)/installed
	$(FULL)/bin/python -m benchmarks.agreement $(ONLY)
endif

# COMPLETIONS=1000000 makes it ten times as long.
soak: $(BASE)/installed-dev
	PYTHONPATH=tests $(BASE)/bin/python -m benchmarks.reliability.soak
	PYTHONPATH=tests $(BASE)/bin/python -m benchmarks.reliability.faults
	$(BASE)/bin/python -m pytest -qs tests/plugins/server/test_load.py

fuzz: $(BASE)/installed-dev
	$(BASE)/bin/python -m pip install -qq atheris
	for target in $(FUZZ); do $(BASE)/bin/python tests/support/fuzz/fuzz.py $$target $(FUZZ_SECONDS) || exit; done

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
	$(FULL)/bin/uv pip install -q --compile-bytecode --python $(FULL)/bin/python -e '.[dev,daytona,kernel,lm-eval,ray,skyrl,trl,verifiers,verl]' \
		$(NEWEST) aiohttp matplotlib peft pylatexenc sandbox-fusion
	$(FULL)/bin/uv pip install -q --python $(FULL)/bin/python --no-deps $(OPENRLHF)
	$(FULL)/bin/uv pip install -q --python $(FULL)/bin/python reasoning-gym || \
		echo 'reasoning-gym needs a C compiler to install, so its test will be skipped.' >&2
	@touch $@

# These environments lie over the full one, and hold only what differs.
SITE_PACKAGES := -c 'import site; print(site.getsitepackages()[0])'
define LAY_OVER_FULL
$(PYTHON) -m venv $(@D)
echo "import site; site.addsitedir('$$($(FULL)/bin/python $(SITE_PACKAGES))')" \
	> "$$($(@D)/bin/python $(SITE_PACKAGES))/full.pth"
endef

# ms-swift needs an older TRL.
$(SWIFT)/installed: $(FULL)/installed
	$(LAY_OVER_FULL)
	$(SWIFT)/bin/python -m pip install -qq --no-compile --no-warn-conflicts 'ms-swift>=4.6,<4.7' msgspec
	@touch $@

# What verl and OpenRLHF need to train, apart from CUDA and vLLM.
$(TRAINERS)/installed: $(FULL)/installed tests/trainers/requirements.txt
	$(LAY_OVER_FULL)
	$(TRAINERS)/bin/python -m pip install -qq --no-warn-conflicts $(TORCH) -r tests/trainers/requirements.txt
	@touch $@

# The trainer goes first, as it does on a user's machine, and its versions are noted for a test.
# OpenRLHF's own dependencies need CUDA, so its stack lists those that its reward client imports.
.PRECIOUS: .venv-old-%/before.json
.venv-old-%/before.json: tests/plugins/old_trainers/stacks/%.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/python -m pip install -qq --no-compile $(TORCH) uv
	$(@D)/bin/uv pip install -q --python $(@D)/bin/python $(TORCH) -r $<
	$(@D)/bin/uv pip install -q --python $(@D)/bin/python --no-deps $(subst -,==,$*)
	$(@D)/bin/python -m pip list --format json > $@

.venv-old-%/installed: .venv-old-%/before.json pyproject.toml
	$(@D)/bin/python -m pip install -qq -e '.[$(firstword $(subst -, ,$*)),datasets,hub]' \
		hypothesis pytest pytest-timeout
	@touch $@
