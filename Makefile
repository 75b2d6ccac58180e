# The front door. docs/building.md describes the targets and these variables.
PRESET ?= release
BUILD_DIR ?= $(if $(filter release,$(PRESET)),build,build-$(PRESET))
# Only the command line sets these: some environments export them as the CPU's, and as a folder.
ARCH =
CUDA =
export WARPGAUGE_ARCH := $(or $(ARCH),$(WARPGAUGE_ARCH))
export WARPGAUGE_CUDA := $(or $(CUDA),$(WARPGAUGE_CUDA))
ARGS =
JOBS = 1
CMAKE_ARGS ?=

BUILD = tools/build --preset $(PRESET) --build-dir $(BUILD_DIR)

# The overview exits with 3 where there is no GPU.
RECORDING = $(BUILD_DIR)/h100-recording.html
SHOW_RECORDING = [ $$status = 3 ] || exit $$status; \
  $(BUILD_DIR)/bin/warpgauge report ref:h100 -o $(RECORDING) && \
  echo 'Nothing was measured here. To see a report, open $(RECORDING): it is a recording of an H100.'

.NOTPARALLEL:
.PHONY: warpgauge run bundle test docs lint format all-archs clean

# The first overview does not wait for CUTLASS. Once that is built, it is kept up to date.
HAS_CUTLASS = $(wildcard $(BUILD_DIR)/lib/libwarpgauge_cutlass.so)
IS_FIRST_OVERVIEW = $(if $(ARGS)$(HAS_CUTLASS),,$(filter run,$(MAKECMDGOALS)))

warpgauge:
	@tools/setup build
	@tools/setup probes || echo 'make: going on without that; the probes will say what they lack' >&2
	@tools/setup gemm || echo 'make: going on without that; the GEMM rows will say what they lack' >&2
	@tools/setup --if-gpu svd counters || echo 'make: going on without that; rows will say what they lack' >&2
	@$(BUILD) --target $(if $(IS_FIRST_OVERVIEW),bin/warpgauge,warpgauge_complete) -- $(CMAKE_ARGS)

run: warpgauge
	@tools/setup --if-gpu peers
	@$(BUILD_DIR)/bin/warpgauge $(ARGS) || { status=$$?; $(if $(ARGS),exit $$status,$(SHOW_RECORDING)); }

test:
	@tools/setup build probes gemm svd counters test
	@tools/setup browser || echo 'make: going on without that; tests of the HTML page will skip' >&2
	@tools/setup pdf-test pdf-chinese || echo 'make: going on without that; tests of PDF will skip' >&2
	@tools/setup models-test || echo 'make: going on without that; tests against Transformers will skip' >&2
	@tools/setup packaging || echo 'make: going on without that; tests of the wheel will skip' >&2
	@$(BUILD) -- $(CMAKE_ARGS)
	@tools/run-tests --build-dir $(BUILD_DIR) --jobs $(JOBS)

bundle: warpgauge
	@$(BUILD) --target tests/selftest -- $(CMAKE_ARGS)
	@tools/bundle --build-dir $(BUILD_DIR)

docs: warpgauge
	@tools/write-docs --build-dir $(BUILD_DIR)

lint:
	@tools/setup build test lint
	@$(BUILD) --target build.ninja -- $(CMAKE_ARGS)
	@tools/lint --build-dir $(BUILD_DIR)

format:
	@tools/setup lint
	@tools/lint --format

all-archs: WARPGAUGE_ARCH := all
all-archs:
	@tools/setup build gemm
	@tools/build --build-dir build-all-archs -- $(CMAKE_ARGS)

clean:
	rm -rf build build-debug build-profile build-sanitize build-portable build-all-archs build-wheel
