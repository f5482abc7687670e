# Everything that needs no GPU.
name: Linux
on: [push, pull_request]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
  builds:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        target: [test-sanitized, test-no-unity]
    steps:
      - uses: actions/checkout@v4
      - run: scripts/install-packages.sh libgtest-dev libgmock-dev
      - run: make ${{ matrix.target }}
