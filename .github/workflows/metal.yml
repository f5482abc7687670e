# The Metal tests on Apple's own driver. A hosted runner's GPU is paravirtual, so its times say nothing of a real one.
name: Metal
on: [push, pull_request]
permissions:
  contents: read
jobs:
  conformance:
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: make test-metal
