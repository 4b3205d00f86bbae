# Finds the tools, and installs those that are missing into a cache that all checkouts share.

LANEWISE_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/lanewise
export LANEWISE_CACHE

# ---- Emscripten: version 4 or later from PATH, or else the pinned one ----

EMSCRIPTEN_VERSION := 4.0.9
TOOLCHAIN := $(LANEWISE_CACHE)/emscripten-$(EMSCRIPTEN_VERSION)

emcc_version := $(filter-out 1.% 2.% 3.%,$(shell emcc -dumpversion 2>/dev/null))
ifeq ($(emcc_version),)
  emcc_version := $(EMSCRIPTEN_VERSION)
  EMCC := PATH="$(TOOLCHAIN)/bin:$$PATH" emcc
  TOOLS := $(TOOLCHAIN)/bin/emcc
else
  EMCC := emcc
endif

$(TOOLCHAIN)/bin/emcc:
	scripts/install-emscripten.sh $(EMSCRIPTEN_VERSION) $(TOOLCHAIN)

# conda-forge pairs the pinned version with a Binaryen that is too old to link it.
ifeq ($(emcc_version:-git=),$(EMSCRIPTEN_VERSION))
  export EM_BINARYEN_ROOT := $(CURDIR)/node_modules/binaryen
endif

# ---- npm packages ----

# npm writes these files at the end of an install. `prepare` runs inside one, and empties the first.
NODE_MODULES := node_modules/.package-lock.json
TEST_MODULES := tests/node_modules/.package-lock.json
TOOLS += $(NODE_MODULES)

# Without --ignore-scripts, `prepare` would call make again.
$(NODE_MODULES): package-lock.json
	npm ci --ignore-scripts

$(TEST_MODULES): tests/package-lock.json
	cd tests && npm ci --ignore-scripts

# ---- Python, for the oracles; LANEWISE_PYTHON names an interpreter that has them already ----

# Usage: $(call install_venv,FOLDER,REQUIREMENTS). A copy of the list marks what is installed.
install_venv = @cmp -s $(2) $(1)/requirements.txt || { echo "Installing $(2) in $(1)" && \
	python3 -m venv $(1) && $(1)/bin/pip install --quiet -r $(2) && cp $(2) $(1)/requirements.txt; }

PYTHON := $(or $(LANEWISE_PYTHON),$(LANEWISE_CACHE)/python/bin/python)

.PHONY: python
python:
ifndef LANEWISE_PYTHON
	$(call install_venv,$(LANEWISE_CACHE)/python,tests/requirements.txt)
endif

# ---- Other JavaScript engines, for Linux on x86-64 ----

ENGINES := $(LANEWISE_CACHE)/engines

# --force, because npm otherwise refuses the Arm build.
.PHONY: engines
engines:
	@cmp -s tests/support/engines.json $(ENGINES)/installed.json || { mkdir -p $(ENGINES) && \
	cp tests/support/engines.json $(ENGINES)/package.json && cd $(ENGINES) && \
	npm install --force --ignore-scripts --no-bin-links && cp package.json installed.json; }

.PHONY: engines-folder
engines-folder:
	@echo $(ENGINES)/node_modules
