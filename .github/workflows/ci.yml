name: Test and build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:
    inputs:
      flavour:
        description: The build of torch in the site's installers
        type: choice
        options: [cpu, cuda]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  FLAVOUR: ${{ inputs.flavour || 'cpu' }}

jobs:
  test-linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install Qt's system libraries and a proxy
        run: |
          sudo apt-get update
          python -c 'from siteapp.qt_libraries import debian_packages; print(*debian_packages())' |
            xargs sudo apt-get install -y fonts-dejavu-core tinyproxy-bin
      - name: Install torch for the CPU, without CUDA's gigabytes
        run: |
          python -m venv .venv
          .venv/bin/pip install --constraint constraints.txt --no-deps torch \
            --index-url https://download.pytorch.org/whl/cpu
      - uses: mamba-org/setup-micromamba@v2
      - run: bash .ci/run

  test-windows:
    runs-on: windows-2025
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python start.py test -q

  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
      - name: Make room for CUDA
        if: env.FLAVOUR == 'cuda'
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - name: Install the build and check tools
        run: |
          sudo apt-get update
          sudo apt-get install -y binutils nsis pigz \
            debian-archive-keyring debootstrap imagemagick xdotool xvfb
      - run: python -m installer build coordinator
      - run: python -m installer build linux --flavour "$FLAVOUR"
      - run: python -m installer build windows --flavour "$FLAVOUR"
      - name: Use the Linux builds in a clean Debian
        run: sudo "$(command -v python)" -m installer check debian --flavour "$FLAVOUR"
      - uses: actions/upload-artifact@v4
        with:
          name: installers
          path: dist/cohortium-*
          compression-level: 0

  install-on-windows:
    needs: build
    runs-on: windows-2025
    timeout-minutes: 30
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: installers
      - name: Install, run the demo, and uninstall
        shell: pwsh
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          $setup = Start-Process (Get-Item *-windows-setup*.exe) /S -Wait -PassThru
          if ($setup.ExitCode) { exit $setup.ExitCode }
          $folder = "$env:LOCALAPPDATA\Programs\Cohortium"
          & "$folder\runtime\python.exe" -c "from siteapp.launch import demo_in_terminal as demo; demo()"
          Start-Process "$folder\uninstall-cohortium.exe" /S -Wait
          if (Test-Path $folder) { exit 1 }
