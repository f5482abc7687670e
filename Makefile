# Shortcuts round CMake. `make` only builds; `make demo` and `make test` first install what is missing.
BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
# With relative paths in its keys, ccache gives the wheel the objects of the first build.
export CCACHE_BASEDIR := $(CURDIR)

.PHONY: all demo configure-tests test test-quick test-sanitized test-no-unity test-metal lint clean
.NOTPARALLEL:

all:
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) --target kgauge --parallel $(JOBS)

demo:
	scripts/install-packages.sh
	$(MAKE) all
	$(BUILD)/kgauge run gemm --axis M,N,K=1024,1024,1024 --axis T=f32

# Beyond the compilers: the browser, shells and compare.py that read what kgauge writes.
configure-tests:
	scripts/install-packages.sh libgtest-dev libgmock-dev ccache clang python3-dev python3-pip python3-venv \
	  'chromium-headless-shell?' fonts-dejavu-core zsh fish 'libbenchmark-tools?' python3-scipy \
	  glslc spirv-cross mesa-vulkan-drivers vulkan-validationlayers
	cmake -S . -B $(BUILD) -DKGAUGE_TESTS=ON -DKGAUGE_STAND_IN=ON -DCMAKE_CXX_COMPILER_LAUNCHER=ccache $(CMAKE_FLAGS)

test: configure-tests
	scripts/make-venv.sh $(BUILD)/tests/python tests/python/requirements.txt & \
	  cmake --build $(BUILD) --parallel $(JOBS); built=$$?; wait; exit $$built
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure
	scripts/test-packages.sh $(BUILD) $(JOBS) $(CMAKE_FLAGS)

# Installs nothing, and leaves out the packages and the suites that compile kernels by the dozen.
SLOW_TESTS := ^((On|Also)/(Suites|LargeSuite|Probes)|Simulated/|Backends/Gallery|CudaCompiler|OffloadSuite|RooflineOfARun|Seeds/|Each/Meddler)|/(opencl|metal|vulkan)$$
test-quick:
	cmake -S . -B $(BUILD) -DKGAUGE_TESTS=ON $(CMAKE_FLAGS)
	cmake --build $(BUILD) --parallel $(JOBS)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --exclude-regex '$(SLOW_TESTS)'

test-sanitized:
	cmake --preset sanitize
	cmake --build --preset sanitize --parallel $(JOBS)
	ctest --preset sanitize --parallel $(JOBS)

# Finds an include that only a neighbour in the same unit supplied.
test-no-unity:
	cmake --preset no-unity
	cmake --build --preset no-unity --parallel $(JOBS)

# For a Mac: everything that touches Metal, on the real thing and under Apple's own validation.
test-metal:
	scripts/install-packages.sh libgtest-dev
	cmake -S . -B $(BUILD) -DKGAUGE_TESTS=ON $(CMAKE_FLAGS)
	cmake --build $(BUILD) --parallel $(JOBS)
	$(BUILD)/kgauge devices | grep '^metal  *Apple'
	KGAUGE_REQUIRE=metal MTL_DEBUG_LAYER=1 MTL_DEBUG_LAYER_WARNING_MODE=ignore ctest --test-dir $(BUILD) -R '[Mm]etal' --output-on-failure

lint:
	scripts/install-packages.sh libgtest-dev libgmock-dev clang-format clang-tidy python3-dev python3-venv
	cmake -S . -B $(BUILD) -DKGAUGE_TESTS=ON $(CMAKE_FLAGS)
	scripts/lint.sh $(BUILD) $(JOBS)

clean:
	rm -rf $(BUILD) $(BUILD)-wheel
