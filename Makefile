PYTHON ?= python3

.PHONY: demo test lint docs

demo: .venv-demo/installed
	.venv-demo/bin/oneprior regression examples/uscrime_log.csv "y ~ ."

test: .venv/installed
	.venv/bin/pytest -q -n auto --dist worksteal

lint: .venv/installed
	.venv/bin/ruff check src tests benchmarks
	.venv/bin/ruff format --check src tests benchmarks
	.venv/bin/mypy
	.venv/bin/lint-imports

docs: .venv/installed
	.venv/bin/sphinx-build -q -W --keep-going docs build/manual

.venv/installed: EXTRAS = [dev]
%/installed: pyproject.toml
	$(PYTHON) -m venv $*
	$*/bin/python -m pip install --quiet --disable-pip-version-check -e ".$(EXTRAS)"
	touch $@
