PEERS := .envs/bench
# OpenBLAS must choose its own kernels, as it does on a user's machine.
IN_PEERS := env -u R_HOME -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE PATH="$(CURDIR)/$(PEERS)/bin:$$PATH"

.PHONY: bench bench-methods bench-accuracy

bench: $(PEERS)/installed
	$(IN_PEERS) python -m benchmarks.compare $(ARGS)

bench-methods: $(PEERS)/installed
	$(IN_PEERS) python -m benchmarks.sweep $(ARGS)

bench-accuracy: $(ORACLE)/installed
	$(IN_ORACLE) python -m benchmarks.accuracy

$(PEERS)/installed: $(BOOTSTRAP)/installed benchmarks/environment.txt benchmarks/requirements.txt pyproject.toml
	$(BOOTSTRAP)/bin/python r_reference/create_environment.py $(PEERS) benchmarks/environment.txt
	$(IN_PEERS) python -m pip install --quiet --requirement benchmarks/requirements.txt --editable ".[dask]"
	touch $@
