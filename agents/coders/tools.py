"""What a model can do in a tree."""

from pydantic import Field

from agents.coders.tool import Tool


class Search(Tool):
    """Ranks the repository's files and definitions for a description, an error message or a traceback.
    Use it when you don't know the exact words. It doesn't see this attempt's edits."""

    name = "search"
    informs = True
    query: str = Field(min_length=1, max_length=10_000)


class Grep(Tool):
    """Lists the lines that match, under the path of each file, in the files as they are now."""

    name = "grep"
    informs = True
    pattern: str = Field(min_length=1, max_length=2000, description="Exact text, unless `regex` is set.")
    path: str = Field("", max_length=1000, description="Only this file, folder or glob, such as *.py.")
    regex: bool = Field(False, description="Read the pattern as a Perl-style regular expression.")
    ignore_case: bool = False
    context: int = Field(0, ge=0, le=100, description="Lines to show before and after each match.")


class Read(Tool):
    """Shows part of a file. Each line starts with its number and a tab, which are not in the file."""

    name = "read"
    informs = True
    path: str = Field(min_length=1, max_length=1000)
    start: int = Field(1, ge=0, description="The first line.")
    lines: int = Field(200, ge=1, description="How many lines.")


class Edit(Tool):
    """Replaces text in a file, and shows the result. The file keeps its own kind of line ending."""

    name = "edit"
    path: str = Field(min_length=1, max_length=1000)
    old: str = Field(min_length=1, description="The exact text, with its indentation. It must occur once.")
    new: str
    everywhere: bool = Field(False, description="Replace every occurrence.")


class Write(Tool):
    """Creates a file and its folders, or replaces a whole file. To change part of one, use edit."""

    name = "write"
    path: str = Field(min_length=1, max_length=1000)
    text: str


class Delete(Tool):
    """Deletes a file."""

    name = "delete"
    path: str = Field(min_length=1, max_length=1000)


class Run(Tool):
    """Runs a command in a new shell at the repository's root, with the project's environment active, no
    network and no input. Whatever it starts ends with it. Long output loses its middle."""

    name = "run"
    informs = True
    command: str = Field(min_length=1, max_length=30_000)
    seconds: int = Field(300, gt=0, description="When to stop it.")
    bare: bool = Field(False, description="Skip the project's compile step and services, if it has any.")


LOOKING = (Search, Grep, Read, Run)
CHANGING = (Edit, Write, Delete)
