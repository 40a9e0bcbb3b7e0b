# node-oidc-provider is the independent OpenID provider of the console's sign-in tests.
folder=.tools/oidc-provider
[ -e "$folder/installed" ] && exit 0
command -v npm >/dev/null || bash .ci/install-packages nodejs npm
mkdir -p "$folder"
npm install --prefix "$folder" --silent --no-audit --no-fund --no-package-lock --ignore-scripts \
  oidc-provider@8.8.1
touch "$folder/installed"
