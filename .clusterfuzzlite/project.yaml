language: rust
base_os_version: ubuntu-24-04
sanitizers:
  - address
fuzzing_engines:
  - libfuzzer
