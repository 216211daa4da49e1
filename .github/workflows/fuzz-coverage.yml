name: Measure the corpus's coverage
on:
  schedule:
    - cron: "17 7 * * *"
  workflow_dispatch:
permissions:
  actions: read
  contents: read
jobs:
  coverage:
    runs-on: ubuntu-latest
    steps:
      # The actions build from a clone of their own, but look for `base_os_version` only in the workspace.
      - uses: actions/checkout@v5
      - uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          language: rust
          sanitizer: coverage
          github-token: ${{ secrets.GITHUB_TOKEN }}
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          language: rust
          sanitizer: coverage
          github-token: ${{ secrets.GITHUB_TOKEN }}
          mode: coverage
          fuzz-seconds: 1800
