name: CI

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
  check:
    runs-on: ubuntu-latest
    # Debian 12 packages QGIS 3.22, the oldest supported release.
    container:
      image: debian:12
      options: --init --shm-size 2g
    timeout-minutes: 120
    env:
      LANG: C.UTF-8
      # The real scenes are not in the repository, so the tests that read them are skipped.
      TERRASIFT_SKIP_MISSING_DATA: "1"
    steps:
      - name: Install git and certificates
        run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - name: Trust the checkout, which the runner's user owns
        run: git config --global --add safe.directory '*'
      - run: .ci/run

  package:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: scripts/package
      - uses: actions/upload-artifact@v7
        with:
          name: plugin
          path: dist/terrasift-*.zip
          if-no-files-found: error
