PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
# Few of the installed modules are ever imported, so Python compiles each on first use.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test install

demo: install
	$(BIN)/bertcls train examples/tickets.csv --model_name_or_path sentence-transformers/all-MiniLM-L6-v2 \
		--pooling mean --output_dir runs/demo --overwrite
	$(BIN)/bertcls predict runs/demo "The courier still has not brought my parcel."
	@echo "Open runs/demo/report.html in a browser."

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2 --dist worksteal

install: .venv/installed

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

.venv/installed: .venv/pyvenv.cfg pyproject.toml requirements.txt
	$(BIN)/pip install --quiet --no-compile -r requirements.txt -e ".[dev]"
	touch $@
