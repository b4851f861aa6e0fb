# Every target sets up what it needs in .venv. Only Python 3.11 or later and make are assumed.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m uv pip install --quiet --python $(BIN)/python --constraint constraints.txt
PYTEST := $(BIN)/pytest --numprocesses=2 --dist=loadfile $(if $(DATA),--reference-data=$(DATA))

.PHONY: demo test test-system lint benchmarks protos

demo: .venv/demo.done
	$(BIN)/surefoot demo

test: .venv/dev.done
	$(PYTEST) -m "not system"

# Needs the system packages that .ci/run installs.
test-system: .venv/dev.done
	$(PYTEST) -m system

lint: .venv/dev.done
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Adds the optimisers that the benchmarks compare with.
benchmarks: .venv/dev.done
	$(BIN)/python -m pip install --constraint constraints.txt --group peers

# Code from newer generators does not import on the older gRPC that robots often have. This one needs Python 3.10.
protos: PROTO_PYTHON ?= python3.10
protos:
	$(PROTO_PYTHON) -m venv .venv-protos
	.venv-protos/bin/pip install --quiet grpcio-tools==1.49.1 mypy-protobuf==3.3.0 "setuptools<80"
	PATH=.venv-protos/bin:$$PATH python -m grpc_tools.protoc -Iprotos protos/surefoot_api/v1/surefoot.proto \
		--python_out=protos --grpc_python_out=protos --mypy_out=protos --mypy_grpc_out=protos

.venv/uv.done:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade --constraint constraints.txt uv pip
	touch $@

.venv/demo.done: pyproject.toml constraints.txt | .venv/uv.done
	$(INSTALL) --compile-bytecode --editable ".[sim]"
	touch $@

.venv/dev.done: pyproject.toml constraints.txt | .venv/uv.done
	$(INSTALL) --compile-bytecode --editable ".[sim,stereo,postgres]" --group dev
	touch $@
