"""GitHub's and GitLab's REST APIs for requests, behind a proxy on loopback that forwards nothing.

Each project is a bare repository in `<folder>/<host>/<path>.git`, which git reaches through `ssh`.
A link beside a host's folder is an alias in the settings of that `ssh`.
"""

import json
import re
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import trustme

TOKENS = {"github": "github-test-token", "gitlab": "gitlab-test-token"}
_SSH = """#!/bin/sh
cd "$(dirname "$0")"
[ "$1" = -G ] && exec echo "hostname $(readlink "$2" || echo "$2")"
cd "${1#git@}" && eval "git ${2#git-}"
"""


class Answer(Exception):
    """Any answer but a success. `place` is where a redirection leads."""

    def __init__(self, status, document, place=""):
        super().__init__(status, document)
        self.status = status
        self.document = document
        self.place = place


def invalid(**error):
    errors = [{"resource": "PullRequest", "code": "custom"} | error]
    link = "https://docs.github.com/rest/pulls/pulls#create-a-pull-request"
    return Answer(
        422, {"message": "Validation Failed", "errors": errors, "documentation_url": link}
    )


class Forge(ThreadingHTTPServer):
    def __init__(self, folder, kind, host):
        super().__init__(("127.0.0.1", 0), _Proxy)
        self.folder = folder
        self.kind = kind
        self.host = host
        self.projects = []  # paths; the index of each is its id
        self.requests = []
        self.calls = []  # the host, method, target and token of all that arrived
        self.moved = {}  # the new path of each old one
        self.refusal = None  # the answer to every write
        self.authority = trustme.CA()
        (folder / host).mkdir(parents=True)
        self.authority.cert_pem.write_to_path(folder / "ca.pem")
        (folder / "ssh").write_text(_SSH)
        (folder / "ssh").chmod(0o755)
        self.env = {
            "HTTPS_PROXY": f"http://127.0.0.1:{self.server_port}",
            "SSL_CERT_FILE": str(folder / "ca.pem"),
            "GIT_SSH": str(folder / "ssh"),
            "GIT_SSH_VARIANT": "simple",
            "GIT_ALLOW_PROTOCOL": "file:ssh",  # which only reaches that script
        }
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def _git(self, path, *words):
        command = ["git", f"--git-dir={self.folder / self.host / path}.git", *words]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def create(self, path):
        """Returns the URL to clone."""
        (self.folder / self.host / path).parent.mkdir(parents=True, exist_ok=True)
        self._git(path, "init", "--bare", "-b", "trunk")
        self.projects.append(path)
        return f"git@{self.host}:{path}.git"

    def move(self, old, new):
        """Git goes on working with the old path."""
        place = self.folder / self.host / f"{new}.git"
        place.parent.mkdir(exist_ok=True)
        place.symlink_to(self.folder / self.host / f"{old}.git")
        self.projects[self.projects.index(old)] = self.moved[old] = new

    def branches(self, path):
        return self._git(path, "branch", "--format=%(refname:short)").split()

    def _find(self, name):
        for number, path in enumerate(self.projects):
            if str(name).lower() in (str(number), path.lower()):
                return path
        raise Answer(404, {"message": "Not Found"})

    def _open(self, target, **wanted):
        """A filter that is not given lets all through."""
        wanted = {key: value for key, value in wanted.items() if value} | {"target": target}
        return [each for each in self.requests if wanted.items() <= each.items()]

    def _add(self, **request):
        number = len(self.requests) + 1
        page = "pull" if self.kind == "github" else "-/merge_requests"
        url = f"https://{self.host}/{request['target']}/{page}/{number}"
        self.requests.append(request | {"number": number, "url": url})
        return self.requests[-1]

    def _edit(self, target, number, title, body):
        if not (found := self._open(target, number=int(number))):
            raise Answer(404, {"message": "Not Found"})
        found[0].update({key: text for key, text in {"title": title, "body": body}.items() if text})
        return found[0]

    def github(self, method, url, token, query, fields):
        root = "api.github.com" if self.host == "github.com" else f"{self.host}/api/v3"
        name = r"(?:repos/([^/]+/[^/]+)|repositories/(\d+))"
        if not (route := re.fullmatch(rf"{root}/{name}((/pulls)(?:/(\d+))?)?", url)):
            raise Answer(404, {"message": "Not Found"})
        if token != TOKENS["github"]:
            raise Answer(401, {"message": "Bad credentials"})
        if new := self.moved.get(route[1]):
            place = f"https://{root}/repositories/{self.projects.index(new)}{route[3] or ''}"
            raise Answer(301 if method == "GET" else 307, {"message": "Moved Permanently"}, place)
        target = self._find(route[1] or route[2])

        def shown(request):
            return {"number": request["number"], "html_url": request["url"]}

        if len(fields.get("body", "")) > 65_536:
            raise invalid(field="body", message="body is too long (maximum is 65536 characters)")
        if len(fields.get("title", "")) > 256:
            raise invalid(field="title", message="title is too long (maximum is 256 characters)")
        match method, bool(route[4]), route[5]:
            case "GET", False, None:
                kind = "User" if target.lower().startswith("dana/") else "Organization"
                return {"full_name": target, "owner": {"login": _owner(target), "type": kind}}
            case "GET", True, None:  # a head with no owner is ignored
                owner, _, branch = query.get("head", "").partition(":")
                found = self._open(target, branch=branch)
                return [
                    shown(r) for r in found if not branch or _owner(r["source"]) == owner.lower()
                ]
            case "POST", True, None:
                return shown(self._pull(target, fields))
            case "PATCH", True, str(number):
                return shown(self._edit(target, number, fields.get("title"), fields.get("body")))
        raise Answer(404, {"message": "Not Found"})

    def _pull(self, target, fields):
        for name in ("title", "head", "base"):
            if not fields.get(name):
                raise invalid(field=name, code="missing_field")
        owner, _, branch = fields["head"].rpartition(":")
        owned = (p for p in (target, *self.projects) if _owner(p) == owner.lower() or not owner)
        source = self._find(fields["head_repo"]) if "head_repo" in fields else next(owned, "")
        if not source or branch not in self.branches(source):
            raise invalid(field="head", code="invalid")
        if fields["base"] not in self.branches(target):
            raise invalid(field="base", code="invalid")
        if self._open(target, source=source, branch=branch):
            raise invalid(message=f"A pull request already exists for {fields['head']}.")
        editable = source != target and fields.get("maintainer_can_modify", True)
        if editable and _owner(source) != "dana":  # only a person's fork can allow it
            raise invalid(message="Fork collab can't be granted by someone without permission")
        text = {"title": fields["title"], "body": fields.get("body"), "editable": editable}
        return self._add(source=source, branch=branch, target=target, base=fields["base"], **text)

    def gitlab(self, method, url, token, query, fields):
        pattern = rf"{self.host}/api/v4/projects/([^/]+)((/merge_requests)(?:/(\d+))?)?"
        if not (route := re.fullmatch(pattern, url)):
            raise Answer(404, {"error": "404 Not Found"})
        if not token:  # a private project is not admitted to exist
            raise Answer(404, {"message": "404 Project Not Found"})
        if token != TOKENS["gitlab"]:
            raise Answer(401, {"message": "401 Unauthorized"})
        if new := self.moved.get(unquote(route[1])):
            if method != "GET":
                raise Answer(405, {"message": "Non GET methods are not allowed for moved projects"})
            place = (
                f"https://{self.host}/api/v4/projects/{self.projects.index(new)}{route[2] or ''}"
            )
            raise Answer(301, {"message": "This resource has been moved permanently"}, place)
        project = self._find(unquote(route[1]))

        def shown(request):
            source = self.projects.index(request["source"])
            return {
                "iid": request["number"],
                "web_url": request["url"],
                "source_project_id": source,
            }

        match method, bool(route[3]), route[4]:
            case "GET", False, None:
                return {"id": self.projects.index(project), "path_with_namespace": project}
            case "GET", True, None:
                if query.get("state", "all") not in ("opened", "closed", "merged", "all"):
                    raise Answer(400, {"error": "state does not have a valid value"})
                return [shown(r) for r in self._open(project, branch=query.get("source_branch"))]
            case "POST", True, None:
                return shown(self._merge_request(project, fields))
            case "PUT", True, str(number):
                text = fields.get("title"), fields.get("description")
                return shown(self._edit(project, number, *text))
        raise Answer(404, {"error": "404 Not Found"})

    def _merge_request(self, source, fields):
        for name in ("title", "source_branch", "target_branch"):
            if not fields.get(name):
                raise Answer(400, {"error": f"{name} is missing"})
        if not isinstance(fields.get("target_project_id", 0), int):
            raise Answer(400, {"error": "target_project_id is invalid"})
        target = self._find(fields.get("target_project_id", source))
        branch = fields["source_branch"]
        base = fields["target_branch"]
        if branch not in self.branches(source) or base not in self.branches(target):
            raise Answer(400, {"message": {"source_branch": ["does not exist"]}})
        if self._open(target, source=source, branch=branch):
            raise Answer(409, {"message": ["Another open merge request already exists"]})
        text = {"title": fields["title"], "body": fields.get("description")}
        editable = source != target and fields.get("allow_collaboration", False)
        return self._add(
            source=source, branch=branch, target=target, base=base, editable=editable, **text
        )


def _owner(path):
    return path.partition("/")[0].lower()


class _Api(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _fields(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while self.headers.get("Transfer-Encoding") == "chunked":
            size = int(self.rfile.readline(), 16)
            data += self.rfile.read(size + 2)[:size]
            if not size:
                break
        if data and self.headers.get_content_type() != "application/json":
            raise Answer(415, {"error": "The provided content-type is not supported."})
        return json.loads(data or "{}")

    def _answer(self):
        forge = self.server
        host = self.headers["Host"]
        url = urlsplit(self.path)
        token = self.headers["Private-Token"] or self.headers.get("Authorization", "")
        token = token.removeprefix("token ").removeprefix("Bearer ")
        forge.calls.append((host, self.command, self.path, token))
        status = 201 if self.command == "POST" else 200
        place = ""
        try:
            fields = self._fields()
            query = dict(parse_qsl(url.query))
            if forge.refusal and self.command != "GET":
                raise forge.refusal
            api = getattr(forge, forge.kind)
            document = api(self.command, host + url.path, token, query, fields)
        except Answer as answer:
            status = answer.status
            document = answer.document
            place = answer.place
        data = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json; charset=utf-8")
        self.send_header("Content-Length", str(len(data)))
        if place:
            self.send_header("Location", f"{place}?{url.query}".rstrip("?"))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = _answer


class _Proxy(_Api):
    def do_CONNECT(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.server.authority.issue_cert(self.path.partition(":")[0]).configure_cert(context)
        self.send_response(200)
        self.end_headers()
        with context.wrap_socket(self.connection, server_side=True) as tunnel:
            _Api(tunnel, self.client_address, self.server)
