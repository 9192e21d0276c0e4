name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    # Debian packages the peer programs, and Chromium without snap. The version is that of .python-version.
    container: python:3.14-bookworm
    timeout-minutes: 60
    env:
      # Tests that need ../shared/data skip. Any other skip fails, because CI is set.
      REFERENCE_DATA: optional
      PIP_NO_CACHE_DIR: "1"
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Let the installation test clone the checkout, which belongs to another user
        run: git config --global --add safe.directory '*'
      - uses: actions/setup-node@v6
        with:
          node-version-file: frontend/package.json
      - run: .ci/install-packages
      - run: make test
