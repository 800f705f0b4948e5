PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test graphs

demo: .venv/installed
	$(BIN)/followspot demo

test: .venv/installed-for-tests .venv/movement/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

graphs: .venv/installed-for-tests
	$(BIN)/python scripts/export_graphs.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-for-tests: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	@# vot-toolkit brings the desktop build of OpenCV, which needs libGL, over the headless one.
	$(BIN)/python -m pip install --quiet --force-reinstall --no-deps opencv-python-headless
	touch $@ .venv/installed

# A test has `movement` load our tracks. It is kept apart, and without its viewers and accelerators.
.venv/movement/installed: | .venv/installed-for-tests
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	printf '%s\n' napari-video pyvideoreader qt-niu imageio-ffmpeg skia-python numba numbagg flox zarr \
		| $(BIN)/uv pip install --quiet --python $(@D) --excludes - 'movement==0.15.*'
	touch $@
