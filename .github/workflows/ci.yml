name: CI

on:
  push:
  pull_request:
  schedule:
    - cron: "17 2 * * *"

permissions:
  contents: read

jobs:
  check:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", environments: "py311,lint,types" }
          - { python: "3.12", environments: "py312,sdks" }
          - { python: "3.13", environments: "py313" }
          - { python: "3.11", environments: "mutants,fyers" }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Allow the user namespaces that sandbox a bot
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: pip install -c constraints.txt tox
      - run: tox run -e ${{ matrix.environments }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: reports-${{ strategy.job-index }}
          path: .orderproof/
          include-hidden-files: true
          if-no-files-found: ignore

  nightly-fuzz:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: pip install -c constraints.txt tox
      - run: tox run -e fuzz
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: traces
          path: .orderproof/
          include-hidden-files: true
