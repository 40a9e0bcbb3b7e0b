# The console's pages are tested in a real browser.
command -v chromium >/dev/null || bash .ci/install-packages chromium
