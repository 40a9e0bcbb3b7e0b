"""`patchroom blueprint`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import JsonOption

blueprint = typer.Typer(help="Work with team blueprints.", no_args_is_help=True)


@blueprint.command()
def check(
    file: Annotated[Path, typer.Argument(help="A blueprint or template in YAML or JSON, or a graph's .md.")],
    as_json: JsonOption = False,
) -> None:
    """Validate and compile a blueprint, and print its graph."""
    from config.document import LARGEST_FILE, read_text
    from config.graph_page import page_of, read_page
    from config.problem import Problem
    from config.template import read_template

    # A file that can't be opened is no finding about a blueprint.
    file.open("rb").close()
    name = file.name.partition(".")[0]
    try:
        if file.suffix.lower() == ".md":
            graph, policy = read_page(read_text(file, LARGEST_FILE), str(file)), {}
        else:
            compiled = read_template(file)
            graph, policy = compiled.graph, compiled.blueprint.choices
    except Problem as problem:
        typer.echo(
            json.dumps({"valid": False, "error": str(problem)}) if as_json else problem, err=not as_json
        )
        raise typer.Exit(1) from None
    found = {"valid": True, "graph": graph.model_dump(mode="json", exclude_defaults=True), "settings": policy}
    typer.echo(json.dumps(found, indent=2) if as_json else page_of(graph, name), nl=as_json)
