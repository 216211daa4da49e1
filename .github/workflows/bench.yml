name: Benchmarks
on:
  pull_request:
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true
jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # The merge of the pull request, and the base that is its first parent.
          fetch-depth: 2
      - uses: ./.github/actions/cache
      - run: ci/bench HEAD^1 | tee -a "$GITHUB_STEP_SUMMARY"
        # Named, so that a failure passes through the pipe.
        shell: bash
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: benchmarks
          path: target/bench/latest.json
