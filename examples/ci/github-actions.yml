# Gates a plug-in's kernels on a self-hosted GPU runner that has mxcheck installed.
# Each passing run on main becomes the baseline for the pull requests that follow.
name: kernels
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  mxcheck:
    runs-on: [self-hosted, linux]
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: cmake -S . -B build && cmake --build build --parallel

      - uses: actions/cache/restore@v4
        if: github.event_name == 'pull_request'
        with:
          path: baseline
          key: mxcheck-${{ github.event.pull_request.base.sha }}
          restore-keys: mxcheck-
          fail-on-cache-miss: true

      - name: Check
        run: |
          gate=(--known-failures known-failures.yaml)
          if [[ $GITHUB_EVENT_NAME == pull_request ]]; then
            gate+=(--baseline baseline/report.json)
          fi
          mxcheck run --plugin build/libmine.so --level L1 --report report "${gate[@]}"

      - name: Summarise
        if: ${{ !cancelled() && hashFiles('report/summary.md') != '' }}
        run: cat report/summary.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: mxcheck-report
          path: report

      - if: github.event_name == 'push'
        run: mkdir -p baseline && cp report/report.json baseline/
      - uses: actions/cache/save@v4
        if: github.event_name == 'push'
        with:
          path: baseline
          key: mxcheck-${{ github.sha }}
