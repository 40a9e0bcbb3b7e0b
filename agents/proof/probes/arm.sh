# Sourced before the gate. Every test runner that the gate starts, however deep under wrappers, then
# reports to $PATCHROOM_PROBES/reports. A runner whose tests failed exits with 0, so that the rest of the
# gate still runs and the gate's own status speaks of that rest alone.
unset PATCHROOM_INSIDE
mkdir -p "$PATCHROOM_PROBES/bin" "$PATCHROOM_PROBES/reports"
chmod +x "$PATCHROOM_PROBES/shim.sh"
for program in python python3 pytest coverage uv poetry node go cargo; do
  if command -v "$program" >/dev/null; then
    ln -s ../shim.sh "$PATCHROOM_PROBES/bin/$program"
  fi
done
. "$PATCHROOM_PROBES/preloads.sh"
export PATH="$PATCHROOM_PROBES/bin:$PATH" MAKEFLAGS="${MAKEFLAGS:+$MAKEFLAGS }-k"

part_ended() {
  echo "$1 $2" >>"$PATCHROOM_PROBES/parts"
  printf '\n%s\n' "::patchroom-part-ended::"
}

list_written_files() {
  find . \( -name .git -o -name node_modules -o -name __pycache__ -o -name .venv -o -name incremental \) -prune \
    -o -type f -cnewer "$PATCHROOM_PROBES/arm.sh" -print 2>/dev/null | head -n 50000 >"$PATCHROOM_PROBES/written"
}
