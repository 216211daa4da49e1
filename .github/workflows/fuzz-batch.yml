# Grows the corpus. Pull requests start from it, and use the uploaded build to tell whether a crash is theirs.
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
