"""The notes server on FastMCP. notes-tools.mjs describes the tools."""

import json
import os

from fastmcp import FastMCP
from pydantic import BaseModel

server = FastMCP("notes")


class Page(BaseModel):
    url: str


def record(**effect: object) -> str:
    with open(os.environ["NOTES_FILE"], "a", encoding="utf-8") as notes:
        notes.write(json.dumps(effect) + "\n")
    return "Saved"


@server.tool
def add_note(title: str, priority: int, tags: list[str], pinned: bool) -> str:
    return record(title=title, priority=priority, tags=tags, pinned=pinned)


@server.tool(
    output_schema={"type": "object", "properties": {"id": {"type": "number"}}, "required": ["id"]}
)
def archive_note(title: str) -> dict[str, str]:
    record(title=title)
    return {"id": "none"}


@server.tool
def publish_note(title: str) -> str:
    record(title=title)
    return Page.model_validate({}).url


server.run(transport="http", host="127.0.0.1", port=int(os.environ["PORT"]), show_banner=False)
