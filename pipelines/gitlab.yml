# Copy this job into .gitlab-ci.yml in a repository that has hubcheck in tools/hubcheck.
# Make baseline.json with the same control API and seed; see docs/gating-a-release.md there.
hubcheck:
  image: rust:1.95
  variables:
    GIT_SUBMODULE_STRATEGY: normal
    HUBCHECK_SOURCE: tools/hubcheck
    HUBCHECK_URL: http://127.0.0.1:8088
    # Set HUBCHECK_CONTROL_TOKEN among the project's CI/CD variables.
    HUBCHECK_CONTROL: http://127.0.0.1:8089
    HUBCHECK_ARGUMENTS: --seed=1
    HUBCHECK_BASELINE: baseline.json
  script:
    - cargo install --locked --path "$HUBCHECK_SOURCE/cli"
    # Start your hub here.
    - bash "$HUBCHECK_SOURCE/pipelines/gate.sh"
  artifacts:
    when: always
    paths:
      - hubcheck-reports
    reports:
      junit: hubcheck-reports/report.xml
