name: Cache
description: Keeps the objects of SPIRV-Tools, which ci/cxx collects, and the downloaded crates.
runs:
  using: composite
  steps:
    - uses: actions/cache@v5
      with:
        path: |
          ~/.cache/shadewright/objects
          ~/.cargo/registry
        key: objects-${{ runner.os }}-${{ github.job }}-${{ hashFiles('Cargo.lock', 'ci/cxx') }}
        restore-keys: objects-${{ runner.os }}-
