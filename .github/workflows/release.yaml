name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        # An old Linux, since the binary needs at least the glibc that it was built with.
        include:
          - {runner: ubuntu-24.04, parts: archive image chart}
          - {runner: ubuntu-24.04-arm, parts: archive image}
          - {runner: macos-15-intel, parts: archive}
          - {runner: macos-15, parts: archive}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 180
    env:
      PARTS: ${{ matrix.parts }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag names this version
        run: grep --fixed-strings --line-regexp "appVersion:${GITHUB_REF_NAME/#v/ }" deploy/helm/nodeward/Chart.yaml
      - name: Install Rust
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal
          rustup default "$version"
      - name: Install umoci
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes umoci
      - name: Build
        run: xargs deploy/release <<<"$PARTS"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          path: built
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          mkdir dist
          cat built/*/SHA256SUMS >dist/SHA256SUMS
          mv built/*/nodeward-* dist/
          cd dist
          sha256sum --check SHA256SUMS
          joined=nodeward-${GITHUB_REF_NAME#v}.oci.tar
          ../deploy/join_images.py --out "$joined" ./*-linux-*.oci.tar
          sha256sum "$joined" >>SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*
