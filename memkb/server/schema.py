"""The bodies of requests and replies.

They make the OpenAPI document, which is public. A class's name and docstring would show there.
"""

from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

JobStatus = Literal["queued", "running", "done", "failed"]
JOB_STATUSES: tuple[JobStatus, ...] = get_args(JobStatus)

Project = Annotated[
    str, Field(max_length=500, description="A project key, such as github.com/acme/shop")
]


class Where(BaseModel):
    project: Project = ""


class Question(Where):
    task: str = Field(description="A task, a command or an error text")
    budget: int = Field(400, ge=0, description="Most tokens of `text`")
    limit: int = Field(5, ge=0, le=100)
    platform: Literal["", "linux", "macos", "windows"] = ""
    scope: list[str] = Field([], description="Further scopes, as language:go or runtime:node")
    explain: bool = False


class Search(Where):
    text: str
    limit: int = Field(10, ge=0, le=100)
    tag: list[str] = []
    category: str = ""
    tool: str = ""


class Feedback(Where):
    verdict: Literal["useful", "false-positive", "missed"]
    id: str = Field("", max_length=200)
    note: str = ""


class Provenance(BaseModel):
    url: str
    source: str
    lines: list[int]
    sha256: str


class Item(BaseModel):
    # The other keys of an item or a hit pass through, as the command line gives them.
    model_config = ConfigDict(extra="allow")
    id: str
    title: str
    tier: int
    score: float
    provenance: list[Provenance]


class Context(BaseModel):
    model_config = ConfigDict(extra="allow")
    items: list[Item]
    tokens: int
    text: str


class Hits(BaseModel):
    hits: list[Item]


class Accepted(BaseModel):
    job_id: str


class Job(Accepted):
    project: str
    status: JobStatus
    report: dict[str, Any] | None
    error: str | None


class Refusal(BaseModel):
    detail: str
