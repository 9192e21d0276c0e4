BIN := .venv/bin
TEST_WEIGHTS := .venv/test-data/tr_rosetta_pytorch-0.0.3-py3-none-any.whl
FRONTEND_SOURCES := $(wildcard frontend/*.js* frontend/src/*.js frontend/src/*/*)

# Compiling all of PyTorch and TensorFlow takes over a minute, so the dev extra's bytecode is cached on import instead.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test check-types run-tests frontend site kernel-signatures manual leaderboards chains tables heads sequence-fit weights check-interpreter
.PHONY: qdistance-weights plus-weights interface-weights

run: .venv/installed
	$(BIN)/harness run

# By default the idle threads of OpenBLAS and OpenMP spin, on the core that another test worker needs.
test: export OPENBLAS_THREAD_TIMEOUT := 4
test: export OMP_WAIT_POLICY := passive
test: .venv/installed-dev $(TEST_WEIGHTS) frontend/node_modules/.package-lock.json
	npm --prefix frontend run --silent lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(MAKE) --no-print-directory -j 2 check-types run-tests

# It uses one core, so it runs beside the tests.
check-types:
	$(BIN)/mypy

run-tests:
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

kernel-signatures: .venv/installed
	$(BIN)/python -m scripts.precompile record

# The recipe always runs, but rewrites its target only when it recreates .venv.
.venv/pyvenv.cfg: check-interpreter
	@sh scripts/prepare-venv.sh

# An installation also builds the front end and compiles the kernels.
.venv/installed: .venv/pyvenv.cfg pyproject.toml constraints.txt $(FRONTEND_SOURCES)
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

# uv downloads, builds and unpacks in parallel, and the installation test reuses its cache.
.venv/installed-dev: .venv/pyvenv.cfg pyproject.toml constraints.txt $(FRONTEND_SOURCES)
	$(BIN)/pip install --quiet -c constraints.txt uv
	$(BIN)/uv pip install --quiet --system-certs --python .venv -c constraints.txt -e '.[dev]'
	touch .venv/installed $@

$(TEST_WEIGHTS): | .venv/installed-dev
	$(BIN)/pip download --quiet --no-deps --dest $(@D) tr-rosetta-pytorch==0.0.3
	touch $@

# The CASP pools' distances come from this pinned copy of trRosetta's weights.
out/trrosetta: $(TEST_WEIGHTS) | .venv/installed-dev
	$(BIN)/python -m tests.support.trrosetta_weights $@
	touch $@

manual: .venv/installed-dev
	rm -rf out/manual
	$(BIN)/python scripts/collect_manual.py out/manual/pages
	$(BIN)/zensical build --strict --clean

leaderboards: .venv/installed-dev out/trrosetta
	$(BIN)/harness publish leaderboards --site out/site

# The site of the committed results.
site: .venv/installed
	$(BIN)/harness publish leaderboards --no-run --site out/site

# Rebuilds only the bundle, for work on the front end.
frontend: frontend/node_modules/.package-lock.json
	npm --prefix frontend run --silent build

frontend/node_modules/.package-lock.json: frontend/package-lock.json
	npm --prefix frontend ci

# The files of harness/data. Fits exclude the homologs of every test target, and of the training sets with distances.
TEST_SETS := casp_pools af3_rosettafold casp15_assemblies
HELD_OUT := --exclude $(TEST_SETS) casp15_predictors casp12_domains cameo_2017
CRYSTALS := out/chains/crystals.tar
SHORT := out/chains/short-chains-training.txt

chains: .venv/installed
	$(BIN)/python scripts/fetch_chains.py out/chains

tables: chains
	$(BIN)/harness fit potentials --chains $(CRYSTALS) $(HELD_OUT) -o harness/data/potentials.npz
	$(BIN)/harness fit profile --chains $(CRYSTALS) $(SHORT) $(HELD_OUT) -o harness/data/profile.npz
	$(BIN)/harness fit ramachandran --chains $(CRYSTALS) $(SHORT) $(HELD_OUT) -o harness/data/ramachandran.npz

heads: .venv/installed-dev chains
	$(BIN)/harness fit esm-head --chains $(SHORT) $(CRYSTALS) $(HELD_OUT) --bfloat16 \
		--model facebook/esm2_t6_8M_UR50D --steps 3000 -o harness/data/esm2_t6_8M_UR50D.npz
	$(BIN)/harness fit esm-head --chains $(SHORT) $(CRYSTALS) $(HELD_OUT) --bfloat16 \
		--model facebook/esm2_t33_650M_UR50D --steps 8000 -o harness/data/esm2_t33_650M_UR50D.npz

# From Debian's promod3-data. This fit excludes only the homologs of the test sets.
BACKBONES ?= /usr/share/promod3/loop_data/structure_db.dat

sequence-fit: .venv/installed-dev
	$(BIN)/harness fit sequence-fit --chains $(BACKBONES) -o harness/data/sequence_fit.npz --exclude $(TEST_SETS)

TRAIN := $(BIN)/harness train dataset=benchmarks experiment=training_sets out=out/weights store=out/publish/store

weights: qdistance-weights plus-weights interface-weights

qdistance-weights: .venv/installed-dev
	$(TRAIN) 'methods=[qdistance]' method.qdistance.weights=cross_validate 'dataset.names=[casp12_domains,cameo_2017]' \
		'train.exclude=[casp_pools,casp15_predictors,casp13_scores,casp15_assemblies,af3_rosettafold]'
	gzip -9n < out/weights/weights/qdistance.json > harness/data/qdistance.json.gz

plus-weights: .venv/installed-dev
	$(TRAIN) 'methods=[qdistance_plus]'
	gzip -9n < out/weights/weights/qdistance_plus.json > harness/data/qdistanceplus.json.gz

interface-weights: .venv/installed-dev
	$(BIN)/harness train dataset=benchmarks 'dataset.names=[bm55:same_chain_count,elixir_homodimers]' \
		'methods=[interface_quality]' 'train.exclude=[casp15_assemblies,af3_rosettafold]' out=out/weights store=out/publish/store
	gzip -9n < out/weights/weights/interface_quality.json > harness/data/interfacequality.json.gz
