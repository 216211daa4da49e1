FROM gcr.io/oss-fuzz-base/base-builder-rust:ubuntu-24-04

# The image's own nightly is older than the crate allows. A coverage build copies the sources of the default toolchain.
ENV RUSTUP_TOOLCHAIN=nightly-2026-05-20
RUN rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component rust-src \
    && rustup default "$RUSTUP_TOOLCHAIN" \
    && cargo install --locked cargo-fuzz

COPY . $SRC/shadewright
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/shadewright
