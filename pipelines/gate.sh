#!/usr/bin/env bash
# Judges a hub and gates on the report. The GitHub Action and the GitLab job both run this.
# Settings arrive as environment variables, and each value reaches hubcheck as one argument.
set -euo pipefail

# Prints each line of $2 that is not blank, trimmed, after the prefix $1.
prefixed() {
    local line
    while read -r line; do
        if [[ -n $line ]]; then printf '%s%s\n' "$1" "$line"; fi
    done <<<"${2//$'\r'/}"
}

reports=${HUBCHECK_REPORTS:-hubcheck-reports}
mkdir -p -- "$reports"

run=(run --gate --json="$reports/report.json" --junit="$reports/report.xml")
run+=(--markdown="$reports/report.md" --html="$reports/report.html")
while read -r argument; do run+=("$argument"); done < <(
    prefixed --target= "${HUBCHECK_TARGET:-}"
    prefixed --control= "${HUBCHECK_CONTROL:-}"
    prefixed --known-failures= "${HUBCHECK_KNOWN_FAILURES:-}"
    prefixed --baseline= "${HUBCHECK_BASELINE:-}"
    prefixed --min-coverage= "${HUBCHECK_MIN_COVERAGE:-}"
    prefixed --require= "${HUBCHECK_REQUIRE:-}"
    prefixed --expect-commit= "${HUBCHECK_EXPECT_COMMIT:-}"
    prefixed "" "${HUBCHECK_ARGUMENTS:-}"
    echo --
    prefixed "" "${HUBCHECK_URL:-}"
)

if [[ ${HUBCHECK_URL:-}${HUBCHECK_TARGET:-} != *[![:space:]]* ]]; then
    echo "error: give the hub's URL or a target file" >&2
    # hubcheck refuses an empty URL, and still empties an earlier run's reports.
    run+=("")
fi

exec hubcheck "${run[@]}"
