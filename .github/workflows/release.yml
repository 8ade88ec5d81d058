name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.100"

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install --profile minimal "$RUSTUP_TOOLCHAIN"
      - name: The tag must be the version
        run: test "v$(cargo pkgid seamgate | sed 's/.*[#@]//')" = "$GITHUB_REF_NAME"
      - run: cargo test --locked --workspace

  build:
    needs: test
    strategy:
      matrix:
        include:
          - { os: ubuntu-22.04, name: linux-x86_64 }
          - { os: ubuntu-22.04-arm, name: linux-aarch64 }
          - { os: macos-latest, name: macos-aarch64 }
    runs-on: ${{ matrix.os }}
    env:
      ARCHIVE: seamgate-${{ github.ref_name }}-${{ matrix.name }}.tar.gz
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install --profile minimal "$RUSTUP_TOOLCHAIN"
      - name: Build the command
        run: |
          cargo build --release --locked --package seamgate
          mkdir dist
          tar --create --gzip --file "dist/$ARCHIVE" LICENSE-APACHE LICENSE-MIT -C target/release seamgate
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist --target-dir target/wheel
          manylinux: "2_28"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install --profile minimal "$RUSTUP_TOOLCHAIN"
      - name: Publish the crates
        run: cargo publish --locked --workspace
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Make the release
        working-directory: dist
        run: |
          sha256sum -- * > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --notes-file ../CHANGELOG.md -- *
          rm -- *.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
      - name: Publish the wheels
        uses: pypa/gh-action-pypi-publish@release/v1
