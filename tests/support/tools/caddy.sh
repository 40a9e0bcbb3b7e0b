# The reverse proxy that docs/deploy/Caddyfile is tried with.
command -v caddy >/dev/null || bash .ci/install-packages caddy
