# Several sample projects are npm or pnpm packages.
command -v npm >/dev/null || bash .ci/install-packages nodejs npm
