# A gate in three shards. OWNER/kgauge stands for a repository that holds kgauge's source.
name: kernels
on: pull_request
jobs:
  shard:
    runs-on: ubuntu-latest   # for CUDA, runners with a GPU and the toolkit
    strategy:
      fail-fast: false
      matrix:
        index: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: OWNER/kgauge@main
        continue-on-error: true   # the merged report decides
        with:
          targets: bench
          arguments: |
            --shard=${{ matrix.index }}/${{ strategy.job-total }}
            --json=shards/${{ matrix.index }}.json
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.index }}
          path: shards
  gate:   # make this the required check
    needs: shard
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          merge-multiple: true
          path: shards
      - uses: OWNER/kgauge@main
        with:
          merge: shards
          arguments: --html=report.html
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: report.html
