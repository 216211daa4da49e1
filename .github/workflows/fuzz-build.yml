# A pull request replays a crash on a stored build to tell whether the crash is its own. It looks only for those of the
# last three commits of its base, so each push stores one.
name: Store the fuzz targets
on:
  push:
    branches: [main]
permissions:
  actions: read
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true
jobs:
  build:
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
