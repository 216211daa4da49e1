name: Tests
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/cache
      # ci/setup takes a recent lavapipe from conda-forge if it finds micromamba.
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: ci/test
