# Makes Python and Node load the probes. The shim sources this again, since wrappers set these variables.
case ":${PYTHONPATH-}:" in
  *":$PATCHROOM_PROBES/python:"*) ;;
  *) export PYTHONPATH="$PATCHROOM_PROBES/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
case "${NODE_OPTIONS-}" in
  *"$PATCHROOM_PROBES/preload.cjs"*) ;;
  *) export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require \"$PATCHROOM_PROBES/preload.cjs\"" ;;
esac
