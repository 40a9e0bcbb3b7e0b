# The verifier's tests run a Go module's tests. `go test -skip` needs Go 1.20, which Debian 12 lacks.
if ! command -v go >/dev/null; then
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$PWD/.tools/go" --channel conda-forge go-nocgo
    ln -sf "$PWD/.tools/go/bin/go" .tools/bin/go
  else
    bash .ci/install-packages golang
  fi
fi
