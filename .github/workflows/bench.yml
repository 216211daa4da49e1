name: Benchmarks
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}
jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          # The merge of the pull request, and the base that is its first parent.
          fetch-depth: 2
      - uses: ./.github/actions/cache
      # Pull requests read the history of the main branch, and what they add stays their own.
      - uses: actions/cache@v5
        with:
          path: bench-history.json
          key: bench-history-${{ github.sha }}
          restore-keys: bench-history-
      - run: ci/bench HEAD^1 | tee -a "$GITHUB_STEP_SUMMARY"
        # Named, so that a failure passes through the pipe.
        shell: bash
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: benchmarks
          path: |
            target/bench/latest.json
            bench-history.json
