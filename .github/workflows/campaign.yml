# One campaign split over several machines, and one report of it.
name: Nightly campaign
on:
  schedule:
    - cron: "47 1 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/cache
      - run: cargo build --locked --release
      - uses: actions/upload-artifact@v6
        with:
          name: shadewright
          path: target/release/shadewright

  fuzz:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8]
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: shadewright
      # Findings give 1. They fail the report, which shows each once.
      - run: |
          chmod +x shadewright
          ./shadewright fuzz --time 1h --seed "$GITHUB_RUN_NUMBER" --shard "$SHARD" -o out || [ $? = 1 ]
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: out
          include-hidden-files: true

  report:
    needs: [build, fuzz]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: artifacts
      - run: |
          chmod +x artifacts/shadewright/shadewright
          artifacts/shadewright/shadewright report artifacts/shard-* -o report
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report
