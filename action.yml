name: hubcheck
description: Judge an ANet hub, and gate a release on the report
inputs:
  url:
    description: The hub's base URL. Give this or `target`.
  target:
    description: A target file
  control:
    description: The URL of the hub's control API. The run empties the hub.
  control-token:
    description: The control API's token
  known-failures:
    description: A file of the checks that are expected to fail
  baseline:
    description: An earlier JSON report, from which nothing may regress
  min-coverage:
    description: Coverage floors, one a line, such as `routes=90`
  require:
    description: Globs of the checks that must pass, one a line
  expect-commit:
    description: The commit that the hub must name in /healthz
  arguments:
    description: More arguments for `hubcheck run`, one a line, such as `--without=relay`
  reports:
    description: The folder for the reports
    default: hubcheck-reports
runs:
  using: composite
  steps:
    - name: Name this build of hubcheck
      id: build
      shell: bash
      # `hashFiles` cannot read an action that lies outside the workspace.
      run: |
        cd "$GITHUB_ACTION_PATH"
        sources=$(find . \( -name .git -o -path ./target \) -prune -o -type f -print0 |
          LC_ALL=C sort -z | xargs -0 tail -n +1 | git hash-object --stdin)
        echo "key=hubcheck-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-$sources" >>"$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/hubcheck/bin" >>"$GITHUB_PATH"
    - uses: actions/cache/restore@v6
      id: cache
      with:
        path: ${{ runner.temp }}/hubcheck
        key: ${{ steps.build.outputs.key }}
    - name: Build hubcheck
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH/cli" --root "$RUNNER_TEMP/hubcheck"
    # Saved at once: at the end of the job, a hub that fails would prevent it.
    - uses: actions/cache/save@v6
      if: steps.cache.outputs.cache-hit != 'true'
      with:
        path: ${{ runner.temp }}/hubcheck
        key: ${{ steps.build.outputs.key }}
    - name: Judge the hub
      shell: bash
      env:
        HUBCHECK_URL: ${{ inputs.url }}
        HUBCHECK_TARGET: ${{ inputs.target }}
        HUBCHECK_CONTROL: ${{ inputs.control }}
        HUBCHECK_CONTROL_TOKEN: ${{ inputs.control-token }}
        HUBCHECK_KNOWN_FAILURES: ${{ inputs.known-failures }}
        HUBCHECK_BASELINE: ${{ inputs.baseline }}
        HUBCHECK_MIN_COVERAGE: ${{ inputs.min-coverage }}
        HUBCHECK_REQUIRE: ${{ inputs.require }}
        HUBCHECK_EXPECT_COMMIT: ${{ inputs.expect-commit }}
        HUBCHECK_ARGUMENTS: ${{ inputs.arguments }}
        HUBCHECK_REPORTS: ${{ inputs.reports }}
      run: |
        # The runner would obey a workflow command in the text that a hub returns.
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$resume"
        status=0
        bash "$GITHUB_ACTION_PATH/pipelines/gate.sh" 2>&1 || status=$?
        echo "::$resume::"
        if [[ -f $HUBCHECK_REPORTS/report.md ]]; then
          cat -- "$HUBCHECK_REPORTS/report.md" >>"$GITHUB_STEP_SUMMARY"
        fi
        exit "$status"
