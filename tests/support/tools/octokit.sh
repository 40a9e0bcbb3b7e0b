# GitHub's published API description and Octokit's example payloads, which hold the stand-in to the facts.
folder=.tools/octokit
[ -e "$folder/installed" ] && exit 0
command -v npm >/dev/null || bash .ci/install-packages nodejs npm
mkdir -p "$folder"
cd "$folder"
tar -xzOf "$(npm pack --silent @octokit/openapi@24.0.0)" package/generated/api.github.com.json >openapi.json
tar -xzOf "$(npm pack --silent @octokit/webhooks-examples@7.6.1)" package/api.github.com/index.json >webhooks.json
rm ./*.tgz
touch installed
