# Copy this to .github/workflows/ in a repository that has hubcheck in tools/hubcheck.
# Make baseline.json with the same control API and seed; see docs/gating-a-release.md there.
name: Conformance
on: [push, pull_request]
permissions:
  contents: read
jobs:
  hubcheck:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          submodules: true
      # Start your hub here.
      - uses: ./tools/hubcheck
        with:
          url: http://127.0.0.1:8088
          control: http://127.0.0.1:8089
          control-token: ${{ secrets.HUBCHECK_CONTROL_TOKEN }}
          arguments: --seed=1
          baseline: baseline.json
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: hubcheck-reports
          path: hubcheck-reports
