"""The one comment that a role keeps on a pull request."""

from agents.forge.github.api import Api
from agents.forge.github.shapes import Shape, Someone, Text

LONGEST_TEXT = 65_536


class _Comment(Shape):
    id: int
    body: Text = ""
    user: Someone
    html_url: str


def marked(marker: str, text: str) -> str:
    whole = f"<!-- patchroom:{marker} -->\n{text.strip()}"
    return whole if len(whole) <= LONGEST_TEXT else whole[: LONGEST_TEXT - 1] + "…"


async def keep_comment(api: Api, number: int, marker: str, text: str) -> str:
    """Returns its address. It looks before it writes, so a repeat after a doubt adds nothing."""
    body, login = marked(marker, text), await api.login()
    async for page in api.pages(f"/issues/{number}/comments", list[_Comment], remember=False):
        for comment in page:
            # Anyone can paste a marker, and with a token we are a person who may quote ourselves.
            if comment.user.login == login and comment.body.startswith(marked(marker, "").strip()):
                if comment.body != body:
                    await api.write("PATCH", f"/issues/comments/{comment.id}", _Comment, body=body)
                return comment.html_url
    return (await api.write("POST", f"/issues/{number}/comments", _Comment, body=body)).html_url
