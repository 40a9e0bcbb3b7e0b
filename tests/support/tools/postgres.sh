# One sample project's tests need a real server. Debian keeps its programs off PATH.
command -v initdb >/dev/null || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null \
  || bash .ci/install-packages postgresql
