# opencode is the real agent in the tests of ACP coders. It searches with ripgrep, which it would otherwise download.
command -v rg >/dev/null || bash .ci/install-packages ripgrep
[ -e .tools/bin/opencode ] && exit 0
command -v npm >/dev/null || bash .ci/install-packages nodejs npm
folder=.tools/opencode
mkdir -p "$folder"
cd "$folder"
# The package for this processor alone: `opencode-ai` would fetch up to four of them.
build=$([ "$(uname -m)" = x86_64 ] && echo x64-baseline || echo arm64)
tar -xzf "$(npm pack --silent "opencode-linux-$build@1.19.5")" --strip-components 1
rm ./*.tgz
ln -s ../opencode/bin/opencode ../bin/opencode
