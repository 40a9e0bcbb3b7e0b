# matrix-js-sdk, the library under Element, is the independent client of the encryption tests.
folder=.tools/matrix-js-sdk
[ -e "$folder/installed" ] && exit 0
command -v npm >/dev/null || bash .ci/install-packages nodejs npm
mkdir -p "$folder"
npm install --prefix "$folder" --silent --no-audit --no-fund --no-package-lock --ignore-scripts \
  matrix-js-sdk@37.5.0
touch "$folder/installed"
