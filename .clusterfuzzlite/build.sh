#!/bin/bash -eu
# Puts each target into $OUT with its seeds, options and dictionary. It starts in the root of the checkout.
set -eu
[ -f ci/fuzz ] || cd "$SRC/shadewright"

# The only C++ is SPIRV-Tools, which is not under test. All that it needs of CXXFLAGS is the engine's C++ library.
case "${CXXFLAGS:-}" in
*-stdlib=libc++*) export CXXFLAGS=-stdlib=libc++ CXXSTDLIB=c++ ;;
*) unset CXXFLAGS ;;
esac

# For a coverage build, the image's `cargo` turns this into a plain build with the flags of RUSTFLAGS.
sanitizer=${SANITIZER:-address}
case "$sanitizer" in coverage | undefined) sanitizer=none ;; esac
host=$(rustc -vV | sed -n 's/^host: //p')
cargo fuzz build -O --debug-assertions --sanitizer "$sanitizer" --target "$host"

mkdir -p "$OUT"
for target in $(ci/fuzz list); do
    cp "${CARGO_TARGET_DIR:-target}/$host/release/$target" "$OUT/"
    cp fuzz/libfuzzer.options "$OUT/$target.options"
    if [ -f "fuzz/dictionaries/$target.dict" ]; then cp "fuzz/dictionaries/$target.dict" "$OUT/"; fi
    mapfile -t seeds < <(ci/fuzz seeds "$target")
    rm -f "$OUT/${target}_seed_corpus.zip"
    zip -qr "$OUT/${target}_seed_corpus.zip" "${seeds[@]}"
done
