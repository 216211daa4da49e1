# Grows the corpus, from which pull requests start. It uploads its build too, since that of the last push may have expired.
name: Fuzz in batch
on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
permissions:
  actions: read
  contents: read
jobs:
  fuzz:
    runs-on: ubuntu-latest
    steps:
      # The actions build from a clone of their own, but look for `base_os_version` only in the workspace.
      - uses: actions/checkout@v5
      - uses: google/clusterfuzzlite/actions/build_fuzzers@v1
        with:
          language: rust
          sanitizer: address
          github-token: ${{ secrets.GITHUB_TOKEN }}
          upload-build: true
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          language: rust
          sanitizer: address
          github-token: ${{ secrets.GITHUB_TOKEN }}
          mode: batch
          fuzz-seconds: 7200
          parallel-fuzzing: true
          minimize-crashes: true
        env:
          # Otherwise an input that hangs is dropped in silence. This version of the action has no input for it.
          REPORT_TIMEOUTS: true
