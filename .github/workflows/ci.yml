name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, name: linux-x86_64, binary: prmscope }
          - { os: macos-latest, name: macos-arm64, binary: prmscope }
          - { os: windows-latest, name: windows-x86_64, binary: prmscope.exe }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@master
        with:
          toolchain: "1.95"
          components: rustfmt, clippy
      - uses: Swatinem/rust-cache@v2
      - uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface
          key: starter-backbone-${{ matrix.name }}
      - if: runner.os == 'Linux'
        run: cargo fmt --all --check && cargo clippy --locked --workspace --all-targets -- -D warnings
      - run: cargo test --locked
      - if: runner.os == 'Linux'
        name: Run the manual's commands
        run: |
          python3 -m venv target/python && target/python/bin/pip install pyte
          target/python/bin/python scripts/check_manual.py target/debug/prmscope
      - name: Build the release, with its man pages and completions
        run: |
          cargo build --locked --release
          mkdir -p dist/completions
          cp target/release/${{ matrix.binary }} README.md LICENSE-* dist/
          dist/${{ matrix.binary }} man -o dist/man
          for shell in bash zsh fish powershell; do dist/${{ matrix.binary }} completions $shell > dist/completions/prmscope.$shell; done
          tar -czf prmscope-${{ matrix.name }}.tar.gz -C dist .
      - uses: actions/upload-artifact@v4
        with:
          name: prmscope-${{ matrix.name }}
          path: prmscope-${{ matrix.name }}.tar.gz

  wheels:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, name: linux-x86_64 }
          - { os: ubuntu-24.04-arm, name: linux-arm64 }
          - { os: macos-latest, name: macos-arm64 }
          - { os: windows-latest, name: windows-x86_64 }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # On Linux this builds in a container with an old glibc, so that the wheel runs on clusters too.
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: "1.95"
          manylinux: "2_28"
          args: --release --out wheels
      - uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface
          key: starter-backbone-${{ matrix.name }}
      - name: Install the wheel, and use it from an empty folder
        run: |
          python -m pip install pyte
          python scripts/check_install.py wheels/*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.name }}
          path: wheels/*.whl

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [build, wheels]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes prmscope-*.tar.gz prmscope-*.whl
        env:
          GH_TOKEN: ${{ github.token }}
