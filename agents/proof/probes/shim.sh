#!/bin/sh
# Stands first on the PATH under the name of each program that can start tests, and hands on to the real one.
name=${0##*/}
program=
set -f
IFS=:
for folder in $PATH; do
  if [ -f "$folder/$name" ] && [ -x "$folder/$name" ] && [ ! -f "$folder/../preloads.sh" ]; then
    program=$folder/$name
    break
  fi
done
unset IFS
if [ -z "$program" ]; then
  echo "$name: not found" >&2
  exit 127
fi
if [ -n "${PATCHROOM_INSIDE-}" ] || [ -z "${PATCHROOM_PROBES-}" ]; then
  exec "$program" "$@"
fi
. "$PATCHROOM_PROBES/preloads.sh"

# Runs the program with its output kept as a report, whose first line is the folder that it ran in.
record() {
  report=$(mktemp "$PATCHROOM_PROBES/reports/$name.XXXXXX")
  pwd >"$report"
  { PATCHROOM_INSIDE=1 "$program" "$@" 2>&1; echo $? >"$report-status"; } | tee -a "$report"
}

# Exits with 0 if the last report holds a failed test, else with the program's own status.
finish() {
  status=$(cat "$report-status")
  if grep -Eq "$1" "$report"; then status=0; fi
  exit "$status"
}

skipped=$(cat "$PATCHROOM_PROBES/skipped-names" 2>/dev/null)
case "$name ${1-}" in
  "go test")
    shift
    pattern=$(printf %s "$skipped" | tr '\n' '|')
    record test -json -count=1 ${pattern:+-skip "^($pattern)\$"} "$@" >/dev/null
    sed -n -e 1d -e '/^[^{]/p' -e 's/.*"Output":"\(.*\)\\n".*/\1/p' "$report" | sed 's/\\t/  /g; s/\\"/"/g'
    finish '"Action":"fail"'
    ;;
  "cargo test" | "cargo t")
    shift
    dashes=--
    for argument; do
      shift
      case $argument in
        # Quiet output names no tests.
        -q | --quiet | --no-fail-fast) ;;
        --) dashes=; set -- "$@" -- ;;
        *) set -- "$@" "$argument" ;;
      esac
    done
    if [ -n "$skipped" ]; then
      set -- "$@" $dashes --exact $(printf ' --skip %s' $skipped)
    fi
    record test --no-fail-fast "$@"
    finish '^test result: FAILED|^error: could not compile'
    ;;
esac
exec "$program" "$@"
