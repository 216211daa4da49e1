name: Fuzz a pull request
on:
  pull_request:
    paths-ignore: ["**.md", "docs/**"]
permissions:
  actions: read
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true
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
      - uses: google/clusterfuzzlite/actions/run_fuzzers@v1
        with:
          language: rust
          sanitizer: address
          github-token: ${{ secrets.GITHUB_TOKEN }}
          mode: code-change
          fuzz-seconds: 600
          parallel-fuzzing: true
          minimize-crashes: true
        env:
          # Otherwise an input that hangs is dropped in silence. This version of the action has no input for it.
          REPORT_TIMEOUTS: true
