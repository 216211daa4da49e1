name: Prune the corpus
on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:
permissions:
  actions: read
  contents: read
jobs:
  prune:
    runs-on: ubuntu-latest
    steps:
      # The actions build from a clone of their own, but look for `base_os_version` only in the workspace.
      - uses: actions/checkout@v5
      - uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          language: rust
          sanitizer: address
          github-token: ${{ secrets.GITHUB_TOKEN }}
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          language: rust
          sanitizer: address
          github-token: ${{ secrets.GITHUB_TOKEN }}
          mode: prune
          fuzz-seconds: 1800
