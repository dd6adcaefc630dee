# A tag such as v0.2.0 makes a GitHub release with an archive and a checksum for each platform.
# .ci/lint-pipelines lints this workflow. It has never run.
name: Release
on:
  push:
    tags: ["v[0-9]+.*"]
permissions:
  contents: write
jobs:
  release:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: taiki-e/create-gh-release-action@v1
        with:
          token: ${{ secrets.GITHUB_TOKEN }}
  binaries:
    needs: release
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-musl, os: ubuntu-latest }
          - { target: aarch64-unknown-linux-musl, os: ubuntu-latest }
          - { target: universal-apple-darwin, os: macos-latest }
          - { target: x86_64-pc-windows-msvc, os: windows-latest }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: taiki-e/upload-rust-binary-action@v1
        with:
          bin: hubcheck
          package: hubcheck
          target: ${{ matrix.target }}
          locked: true
          include: README.md,LICENSE-APACHE,LICENSE-MIT
          checksum: sha256
          token: ${{ secrets.GITHUB_TOKEN }}
