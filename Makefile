# Every target does its own set-up, in a virtualenv.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
GPU_REPORT = PYTHONPATH=src$${PYTHONPATH:+:$$PYTHONPATH} $(PYTHON) -m stoker gpu-report \
	$(or $(REPORT),build/gpu-report) $(FOLDER:%=--data %) $(WHEELS:%=--wheels %)
# An offline GPU host has these, with the oldest Numba that accepts its NumPy, and lacks the wheels.
HOST_VENV ?= .venv-host
HOST_PACKAGES = numpy==2.5.2 numba==0.67.0 cupy-cuda13x==14.2.0 torch==2.11.0 torchvision==0.26.0 \
	nvidia-nvvm==13.0.88 pillow rich cloudpickle hypothesis pytest pytest-xdist scipy pyarrow
HOST_WHEELS ?= "nvidia-nvjpeg==13.0.*" cuda-pathfinder av soundfile cffi pycparser nibabel
DOWNLOAD = $(PYTHON) -m pip download --quiet --no-deps --only-binary=:all: --python-version 3.12 \
	$(foreach tag,_2_28 _2_27 _2_17 2014,--platform manylinux$(tag)_x86_64)
OFFLINE = $(shell unshare -rn true 2>/dev/null && echo unshare -rn)
CPU_EXTRAS = audio fits flow imagecodecs nifti parquet remote video zstd
IMAGE_PATH_TESTS = $(addprefix tests/unit/,features/images/test_jpeg_decoder.py operators/test_geometry.py \
	compute/test_rewrites.py engine/test_engine.py features/images/test_png_and_webp.py \
	compute/test_recolouring.py)
CODEC_TESTS = tests/unit/features/audio/test_native_sound.py
EMULATED_PACKAGES = numpy numba pillow rich cloudpickle hypothesis pytest scipy imagecodecs

.PHONY: demo test test-thorough fuzz lint stubs reference test-integration test-gpu benchmark benchmark-gpu
.PHONY: test-ptx test-compiling-newest
.PHONY: gpu-report gpu-wheels rehearse-gpu
.PHONY: docs api peers test-oldest test-newest test-extras test-avx2 test-no-avx2 test-aarch64 test-windows

demo: $(VENV)/.installed
	$(BIN)/stoker demo $(FOLDER)

test: $(VENV)/.installed
	$(BIN)/pytest tests/unit -n auto --dist worksteal -m "not thorough" $(PYTEST_FLAGS)

test-thorough: $(VENV)/.installed
	$(BIN)/pytest tests/unit -n auto --dist loadfile -m thorough $(PYTEST_FLAGS)

# For example: make fuzz TARGETS="jpeg tar" MINUTES=2
fuzz: $(VENV)/.installed
	PYTHONPATH=tests $(BIN)/python -m fuzzing $(TARGETS) --minutes $(or $(MINUTES),10) $(FUZZ_FLAGS)

lint: stubs
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python tools/make_reference.py --check

stubs: $(VENV)/.installed
	$(BIN)/python tools/make_stubs.py

reference: $(VENV)/.installed
	$(BIN)/python tools/make_reference.py
	$(BIN)/python tools/make_gallery.py

api: $(VENV)/.peers
	$(BIN)/python tools/make_api.py

docs: $(VENV)/.docs
	$(BIN)/mkdocs build --strict

peers: $(VENV)/.peers $(VENV)/triton/.installed

test-integration: peers
	$(BIN)/pytest tests/integration $(PYTEST_FLAGS)

# The GPU's unit tests, on the kernels' real PTX.
test-ptx: $(VENV)/.peers
	PYTHONPATH=tests $(BIN)/pytest tests/unit -p ptx_machine -m any_gpu -k "not emulator" $(PYTEST_FLAGS)

test-compiling-newest: build/newest/.installed
	PYTHONPATH=src build/newest/bin/python tests/gpu_compiling.py

build/newest/.installed: pyproject.toml
	rm -rf $(@D)
	if command -v python3.15; then python3.15 -m venv $(@D); \
	else micromamba create --quiet --yes --prefix $(CURDIR)/$(@D) --channel conda-forge python=3.15 pip; fi
	$(@D)/bin/pip install --quiet --no-compile . cuda-bindings nvidia-nvjitlink nvidia-nvvm
	touch $@

# docs/installing.md says what the next seven have shown.
test-oldest:
	python3.11 -m venv --clear .venv-oldest
	python3.11 tools/floors.py $(CPU_EXTRAS) >.venv-oldest/floors.txt
	.venv-oldest/bin/pip install --quiet --no-compile -r .venv-oldest/floors.txt --editable ".[dev]"
	.venv-oldest/bin/pytest tests/unit $(PYTEST_FLAGS)

test-newest:
	$(MAKE) test test-thorough PYTHON=$(or $(NEWEST_PYTHON),python3.15) VENV=.venv-newest

test-extras: $(VENV)/.installed
	$(BIN)/pytest --slow tests/integration/contract/test_installing.py $(PYTEST_FLAGS)

test-avx2: $(VENV)/.installed
	NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+pclmul \
		$(BIN)/pytest $(IMAGE_PATH_TESTS) $(CODEC_TESTS) $(PYTEST_FLAGS)

test-no-avx2: $(VENV)/.installed
	NUMBA_CPU_NAME=x86-64-v2 NUMBA_CPU_FEATURES= $(BIN)/pytest $(IMAGE_PATH_TESTS) $(CODEC_TESTS) $(PYTEST_FLAGS)

test-aarch64 test-windows: test-%: build/%/python
	PYTHONPATH=src $< -m pytest $(IMAGE_PATH_TESTS) $(PYTEST_FLAGS)

build/%/python: tools/foreign_python.sh
	$< $* $(@D) $(EMULATED_PACKAGES)

benchmark: $(VENV)/.peers
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m benchmarks $(FOLDER)

# These three use the Python at hand and install nothing, since GPU machines are often offline.
# docs/gpu.md says what they need. For example: make gpu-report PARTS="versions train"
gpu-report:
	$(GPU_REPORT) $(PARTS:%=--part %)

test-gpu:
	$(GPU_REPORT) --part tests --part sanitizer

benchmark-gpu:
	$(GPU_REPORT) --part train --part resnet --part scaling

# The spare NumPy is for a host whose Numba is too old for its own.
gpu-wheels:
	rm -rf build/gpu-wheels
	$(DOWNLOAD) --dest build/gpu-wheels $(HOST_WHEELS)
	$(DOWNLOAD) --dest build/gpu-wheels/spare "numpy==2.4.*"
	test $$(du -sm build/gpu-wheels | cut -f1) -le 57  # MiB, which is under 60 MB

rehearse-gpu: gpu-wheels $(HOST_VENV)/.installed-as-host
	PYTHONPATH=src $(OFFLINE) $(HOST_VENV)/bin/python -m stoker gpu-report build/gpu-rehearsal \
		--rehearse --wheels build/gpu-wheels $(PARTS:%=--part %)

$(HOST_VENV)/.installed-as-host:
	$(or $(HOST_PYTHON),python3.12) -m venv --clear $(HOST_VENV)
	$(HOST_VENV)/bin/pip install --quiet --no-compile $(HOST_PACKAGES)
	touch $@

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

$(VENV)/.docs: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[docs]"
	touch $@

$(VENV)/.peers: $(VENV)/.installed tests/integration/requirements.txt
	$(BIN)/pip install --quiet --no-compile --requirement tests/integration/requirements.txt
	touch $@

# This package bundles a real Triton server, and its pins would clash with the others.
$(VENV)/triton/.installed: $(VENV)/.installed
	$(BIN)/pip install --quiet --no-deps --upgrade --target $(@D) nvidia-pytriton==0.7.0
	touch $@
