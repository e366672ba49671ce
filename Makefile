VENV ?= .venv
BIN := $(VENV)/bin
EXAMPLE := runs/adult

.PHONY: install run test test-slow lint docs lock

install:
	@python3 tools/install.py $(VENV)

run: install
	@test -f $(EXAMPLE)/calibrant.yaml || $(BIN)/calibrant example adult $(EXAMPLE) >/dev/null
	$(BIN)/calibrant run $(EXAMPLE)/calibrant.yaml
	$(BIN)/calibrant predict $(EXAMPLE)/calibrant.yaml $(EXAMPLE)/new_rows.csv -o $(EXAMPLE)/scored.csv

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-slow: install
	$(BIN)/pytest --numprocesses 2 -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p calibrant
	$(BIN)/lint-imports

docs: install
	$(BIN)/python tools/config_reference.py docs

lock: install
	tools/lock.sh
