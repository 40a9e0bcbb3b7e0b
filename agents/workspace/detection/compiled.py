"""Cargo, Go and Make, whose own test commands compile what they need."""

import re

from agents.workspace.detection.project import Plan, Project

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
CARGO_INPUTS = ("Cargo.toml", "Cargo.lock", "rust-toolchain*", "*/.cargo/config*")
GO_INPUTS = ("go.mod", "go.sum", "go.work", "go.work.sum")


def detect_cargo(project: Project) -> Plan | None:
    if "Cargo.toml" not in project.paths:
        return None
    members = " --workspace" if "workspace" in project.data("Cargo.toml") else ""
    return Plan(
        "Cargo.toml",
        "cargo",
        (".rs",),
        gate=f"cargo test{members} --no-fail-fast",
        setup="cargo fetch",
        autofixers=["cargo fmt --all"],
        inputs=list(CARGO_INPUTS),
        warm_up=[f"cargo test{members} --no-run --offline"],
        build_caches=["tree/target"],
    )


def detect_go(project: Project) -> Plan | None:
    if not (file := project.first("go.work", "go.mod")):
        return None
    # In a workspace, `./...` covers only the module that it is run in.
    packages = "$(go list -m -f '{{.Path}}/...')" if file == "go.work" else "./..."
    return Plan(
        file,
        "go",
        (".go",),
        gate=f"go test {packages}",
        setup="go list ./..." if "vendor/modules.txt" in project.paths else "go mod download",
        autofixers=["gofmt -w ."],
        inputs=list(GO_INPUTS),
        warm_up=[f"GOPROXY=off go test -exec true {packages}"],
        build_caches=["home/.cache/go-build"],
    )


def detect_make(project: Project) -> Plan | None:
    if not (file := project.first(*MAKEFILES)):
        return None
    rules = re.findall(r"(?m)^([\w -]+):(?!:?=)", project.text(file))
    targets = {target for rule in rules for target in rule.split()}
    return Plan(
        file,
        "make",
        gate=next((f"make {target}" for target in ("test", "check", "tests") if target in targets), ""),
        autofixers=[f"make {target}" for target in ("fix", "lint-fix", "format", "fmt") if target in targets],
    )
