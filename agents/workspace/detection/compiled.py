"""Cargo, Go and Make, whose own test commands compile what they need."""

import re

from agents.workspace.detection.project import Plan, Project

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")


def detect_cargo(project: Project) -> Plan | None:
    if "Cargo.toml" not in project.paths:
        return None
    members = " --workspace" if "workspace" in project.data("Cargo.toml") else ""
    return Plan(
        "Cargo.toml",
        gate=f"cargo test{members} --no-fail-fast",
        setup="cargo fetch",
        autofixers=["cargo fmt --all"],
        inputs=["Cargo.toml", "Cargo.lock", "rust-toolchain*", "*/.cargo/config*"],
    )


def detect_go(project: Project) -> Plan | None:
    if not (file := project.first("go.work", "go.mod")):
        return None
    # In a workspace, `./...` covers only the module that it is run in.
    packages = "$(go list -m -f '{{.Path}}/...')" if file == "go.work" else "./..."
    return Plan(
        file,
        gate=f"go test {packages}",
        setup="" if "vendor/modules.txt" in project.paths else "go mod download",
        autofixers=["gofmt -w ."],
        inputs=["go.mod", "go.sum", "go.work", "go.work.sum"],
    )


def detect_make(project: Project) -> Plan | None:
    if not (file := project.first(*MAKEFILES)):
        return None
    rules = re.findall(r"(?m)^([\w -]+):(?!:?=)", project.text(file))
    targets = {target for rule in rules for target in rule.split()}
    return Plan(
        file,
        gate=next((f"make {target}" for target in ("test", "check", "tests") if target in targets), ""),
        autofixers=[f"make {target}" for target in ("fix", "lint-fix", "format", "fmt") if target in targets],
    )
