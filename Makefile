# Each target sets up what it needs in .venv. Only Python 3.11+, make and a C compiler are assumed.
PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(wildcard fastdoopy/kernels/*.py fastdoopy/kernels/shared/*.py fastdoopy/kernels/*.pxd)
JARS ?= fastdoopy/engines/locality/locality.jar fastdoopy/storage/hdfs/client.jar
FUZZ_ROUNDS ?= 2500
FUZZ_JOB_ROUNDS ?= 600

SAY := printf '\n==> %s\n'

.PHONY: demo wheel kernels test test-local lint fuzz bench jar clean

demo: .venv/built
	@mkdir -p build
	@$(SAY) "Storing 1,000 sample reads as an archive"
	$(BIN)/fastdoopy compress examples/sample.fastq.gz --output build/demo.uc --force
	@$(SAY) "Counting their bases, straight from the archive"
	$(BIN)/fastdoopy count build/demo.uc
	@$(SAY) "Done. To go on, run '. $(BIN)/activate' and follow docs/tutorial.md"

# A wheel for this Python and processor, in dist/. auditwheel checks what it links to, and tags it
# with the oldest Linux that it runs on. It is built from the sdist, which proves that complete.
wheel: .venv/packaging
	@$(SAY) "Building the source distribution and a wheel, which takes a few minutes"
	rm -rf build/wheel
	$(BIN)/python -m build --quiet --outdir build/wheel
	PATH="$(CURDIR)/$(BIN):$$PATH" auditwheel repair --strip --wheel-dir dist build/wheel/*.whl
	cp build/wheel/*.tar.gz dist

# Rebuilds only the kernels that have changed.
kernels: .venv/dev
	$(BIN)/python setup.py --quiet build_ext --inplace

test: .venv/dev
	$(BIN)/pytest

test-local: .venv/dev
	$(BIN)/pytest --numprocesses auto --ignore tests/on_cluster -m "not slow"

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Python's own allocator would hide overruns from AddressSanitizer, which needs gcc here.
UNDER_ASAN = PYTHONPATH=build/asan/lib PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
  LD_PRELOAD="$$(gcc -print-file-name=libasan.so)" $(BIN)/python

fuzz: .venv/dev
	CFLAGS="-fsanitize=address -fno-omit-frame-pointer" $(BIN)/python setup.py --quiet build --build-base build/asan --build-lib build/asan/lib
	for baseline in "" 1; do \
	  export FASTDOOPY_BASELINE=$$baseline; \
	  $(UNDER_ASAN) tests/fuzz.py $(FUZZ_ROUNDS) $${baseline:+$(FUZZ_ROUNDS)} || exit; \
	  $(UNDER_ASAN) tests/fuzz_jobs.py $(FUZZ_JOB_ROUNDS) $${baseline:+$(FUZZ_JOB_ROUNDS)} || exit; \
	done

bench: .venv/bench
	$(BIN)/python -m benchmarks $(SUITES)

# Needs the Hadoop jars that cluster/start fetches.
jar:
	for jar in $(JARS); do \
	  rm -rf build/jar; \
	  javac --release 8 -proc:none -d build/jar -cp "$${FASTDOOPY_CLUSTER_DIR:-build/cluster}/hadoop/share/hadoop/common/*" $$(dirname $$jar)/*.java && \
	  jar --create --file $$jar --no-manifest -C build/jar . || exit; \
	done

clean:
	rm -rf .venv build dist *.egg-info fastdoopy/kernels/*.so fastdoopy/kernels/*/*.so

$(BIN)/pip:
	@$(SAY) "Making a Python environment in .venv"
	$(PYTHON) -m venv .venv

.venv/built: pyproject.toml setup.py $(KERNELS) | $(BIN)/pip
	@$(SAY) "Installing the libraries and compiling the kernels, which takes a few minutes"
	$(BIN)/pip install --quiet --editable .
	@$(BIN)/python -m compileall -q fastdoopy
	@touch $@

.venv/dev: pyproject.toml | .venv/built
	@$(SAY) "Installing the extras and the tools for tests"
	$(BIN)/pip install --quiet --editable ".[dev]"
	@touch $@

.venv/bench: pyproject.toml | .venv/dev
	$(BIN)/pip install --quiet --editable ".[bench]"
	@touch $@

.venv/packaging: | $(BIN)/pip
	$(BIN)/pip install --quiet "auditwheel>=6.3" "build>=1.4" patchelf
	@touch $@
