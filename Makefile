PYTHON ?= python3
BOOTSTRAP := .envs/bootstrap
ORACLE := .envs/r
IN_ORACLE := env -u R_HOME -u LC_ALL LANG=C.UTF-8 PATH="$(CURDIR)/$(ORACLE)/bin:$$PATH"

.PHONY: demo test lint site

demo: .venv/installed
	.venv/bin/hatmatrix lm "Body_Fat ~ Triceps + Thigh + Midarm" bodyfat --anova --beta --vif --ridge 0.02

test: $(ORACLE)/installed
	$(IN_ORACLE) python -m pytest -n auto $(ARGS)

lint: $(ORACLE)/installed
	$(IN_ORACLE) ruff check .
	$(IN_ORACLE) ruff format --check .
	$(IN_ORACLE) mypy
	$(IN_ORACLE) lint-imports

site: $(ORACLE)/installed
	$(IN_ORACLE) mkdocs build --strict

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --editable .
	touch $@

$(BOOTSTRAP)/installed:
	$(PYTHON) -m venv $(BOOTSTRAP)
	$(BOOTSTRAP)/bin/python -m pip install --quiet py-rattler
	touch $@

$(ORACLE)/installed: $(BOOTSTRAP)/installed r_reference/environment.txt pyproject.toml
	$(BOOTSTRAP)/bin/python r_reference/create_environment.py $(ORACLE) r_reference/environment.txt
	$(IN_ORACLE) python -m pip install --quiet --editable ".[test,dev]"
	touch $@

-include benchmarks/bench.mk
