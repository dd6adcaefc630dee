# Copy this to .github/workflows/ in a repository that has hubcheck in tools/hubcheck.
name: Conformance
on: [push, pull_request]
permissions:
  contents: read
jobs:
  hubcheck:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      # Start your hub here.
      - uses: ./tools/hubcheck
        with:
          url: http://127.0.0.1:8088
          arguments: --disposable
          baseline: baseline.json
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: hubcheck-reports
          path: hubcheck-reports
