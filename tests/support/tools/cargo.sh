# The sandbox tests build a crate and a C program.
command -v cc >/dev/null || bash .ci/install-packages gcc
command -v cargo >/dev/null || bash .ci/install-packages cargo
