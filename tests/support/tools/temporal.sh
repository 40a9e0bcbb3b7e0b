# The tests of `patchroom worker` run against Temporal's own development server. Debian has no build of it.
command -v temporal >/dev/null && exit 0
if ! command -v micromamba >/dev/null; then
  echo "The tests need the temporal command, or micromamba to install it: https://docs.temporal.io/cli" >&2
  exit 1
fi
micromamba create --yes --quiet --prefix "$PWD/.tools/temporal" --channel conda-forge temporalio-cli
ln -sf "$PWD/.tools/temporal/bin/temporal" .tools/bin/temporal
