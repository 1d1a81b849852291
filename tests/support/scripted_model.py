"""A stand-in for a model on loopback, which speaks the APIs of Anthropic, OpenAI and Google.

    talk = model.script("Implement this ticket", write("a.txt", "a"), shell("cat a.txt"), say("Done."))
    ...
    assert talk.answers[1] == "a"

A new session takes the first unused script whose cue is in its first request, and keeps it across resumes. Each request
takes one step. A step is a function from the request to the reply, so a test can pass its own.
"""

import json
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# What every successful reply is said to cost.
INPUT, OUTPUT, CACHE_READ = 100, 10, 1000


@dataclass
class Request:
    path: str
    session: str
    body: dict
    login: str = ""

    @property
    def is_anthropic(self):
        return self.path.startswith("/v1/messages")

    @property
    def is_google(self):
        return self.path.startswith("/v1beta/")

    @property
    def items(self):
        return self.body["messages" if self.is_anthropic else "contents" if self.is_google else "input"]

    @property
    def text(self):
        """The whole conversation so far."""
        return "\n".join(_strings(self.items))

    @property
    def tools(self):
        """The definitions of all tools on offer. Codex groups them, and sends some among the input."""
        offered = [*self.body.get("tools", []), *(tool for item in self.items for tool in item.get("tools", []))]
        return {tool.get("name", tool.get("type")): tool for group in offered for tool in group.get("tools", [group])}

    @property
    def answers(self):
        """What the program answered to each tool call so far."""
        if self.is_google:
            answers = (part.get("functionResponse") for item in self.items for part in item["parts"])
            return ["\n".join(_strings(answer["response"])) for answer in answers if answer]
        if not self.is_anthropic:
            return [_text(item["output"]) for item in self.items if item.get("type", "").endswith("call_output")]
        blocks = [block for item in self.items if isinstance(item["content"], list) for block in item["content"]]
        return [_text(block.get("content", "")) for block in blocks if block["type"] == "tool_result"]


@dataclass
class Reply:
    body: str
    status: int = 200
    headers: dict = field(default_factory=lambda: {"content-type": "text/event-stream"})


@dataclass
class Script:
    cue: str
    steps: list
    requests: list = field(default_factory=list)

    @property
    def answers(self):
        return self.requests[-1].answers


def say(text):
    """Ends the turn."""

    def step(request):
        if request.is_google:
            return _candidate({"text": text})
        if request.is_anthropic:
            return _message({"type": "text", "text": ""}, {"type": "text_delta", "text": text}, "end_turn")
        return _response({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]})

    return step


def call(tool, arguments):
    """Any tool, an MCP server's too, by the name that the program gives it."""

    def step(request):
        if request.is_google:
            return _candidate({"functionCall": {"name": tool, "args": arguments}})
        if request.is_anthropic:
            block = {"type": "tool_use", "id": _new_id("toolu"), "name": tool, "input": {}}
            return _message(block, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}, "tool_use")
        item = {"type": "custom_tool_call", "call_id": _new_id("call")}
        if "exec" in request.tools:  # most of Codex's models reach their tools through JavaScript
            return _response({**item, "name": "exec", "input": f"text(await tools.{tool}({json.dumps(arguments)}))"})
        if isinstance(arguments, str):
            return _response({**item, "name": tool, "input": arguments})
        return _response({**item, "type": "function_call", "name": tool, "arguments": json.dumps(arguments)})

    return step


def shell(command, **options):
    return _either(
        call("Bash", {"command": command, **options}),
        call("exec_command", {"cmd": command, **options}),
        call("run_shell_command", {"command": command}),
    )


def write(path, line):
    """Makes a file of one line, with the program's own editing tool."""
    patch = f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"
    whole = {"file_path": str(path), "content": f"{line}\n"}
    return _either(call("Write", whole), call("apply_patch", patch), call("write_file", whole))


def report(**fields):
    """Ends the turn with a structured answer, such as a verdict."""
    return _either(call("StructuredOutput", fields), say(json.dumps(fields)))


def error(status, kind, message, headers=None, **details):
    body = json.dumps({"type": "error", "error": {"type": kind, "code": kind, "message": message, **details}})
    return lambda request: Reply(body, status, {"content-type": "application/json", **(headers or {})})


def bad_login():
    return error(401, "authentication_error", "invalid x-api-key")


class UsageLimit:
    """A subscription's limit, which ends `seconds` after it is first met, at `resets_at`."""

    def __init__(self, seconds):
        self.seconds = seconds
        self.resets_at = None

    def __call__(self, request):
        self.resets_at = reset = self.resets_at or int(time.time()) + self.seconds
        if request.is_anthropic:
            limits = {"status": "rejected", "reset": reset, "representative-claim": "five_hour", "5h-reset": reset}
            headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in limits.items()}
            return error(429, "rate_limit_error", "Rate limited", {**headers, "retry-after": 7200})(request)
        limits = {"reset-at": reset, "used-percent": 100, "window-minutes": 300}
        headers = {f"x-codex-primary-{name}": value for name, value in limits.items()}
        return error(429, "usage_limit_reached", "The usage limit has been reached", headers, resets_at=reset)(request)


class ScriptedModel:
    def __init__(self):
        self.requests = []
        self.unscripted = []
        self._unused = []
        self._by_session = {}
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def script(self, cue, *steps):
        self._unused.append(Script(cue, list(steps)))
        return self._unused[-1]

    def silence(self, request):
        """A step that never answers, for an agent that must have been stopped by then."""
        self._closed.wait()
        return Reply("")

    def reply_to(self, request):
        with self._lock:
            self.requests.append(request)
            if request.session not in self._by_session:
                place = next((n for n, script in enumerate(self._unused) if script.cue in request.text), None)
                self._by_session[request.session] = Script("", []) if place is None else self._unused.pop(place)
            script = self._by_session[request.session]
            script.requests.append(request)
            if not script.steps:
                self.unscripted.append(request)
            step = script.steps.pop(0) if script.steps else say("The script has ended.")
        return step(request)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """A page for the tests of network access to fetch."""
        self._send(Reply("reached the server", headers={}) if self.path == "/page" else Reply("", 404, {}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        session = self.headers["x-claude-code-session-id"] or self.headers["thread-id"]
        if "contents" in body:  # Gemini CLI sends no id, but each session opens with its own checkout and prompt
            context, *prompt = body["contents"][0]["parts"]
            session = json.dumps([context["text"].partition("Directory Structure")[0], prompt[:1]])
        login = self.headers["x-api-key"] or (self.headers["authorization"] or "").removeprefix("Bearer ")
        self._send(self.server.model.reply_to(Request(self.path, session, body, login)))

    def _send(self, reply):
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, str(value))
        with suppress(ConnectionError):  # the program may have been stopped meanwhile
            self.end_headers()
            self.wfile.write(reply.body.encode())

    def log_message(self, *_):
        pass


def _either(anthropic, openai, google=None):
    return lambda request: (anthropic if request.is_anthropic else (request.is_google and google) or openai)(request)


def _candidate(part):
    usage = {
        "promptTokenCount": INPUT + CACHE_READ,
        "cachedContentTokenCount": CACHE_READ,
        "candidatesTokenCount": OUTPUT,
        "totalTokenCount": INPUT + CACHE_READ + OUTPUT,
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return Reply(f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n")


def _message(block, delta, stop_reason):
    usage = {"input_tokens": INPUT, "output_tokens": 1, "cache_read_input_tokens": CACHE_READ}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
    return _events(
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": OUTPUT}},
        {"type": "message_stop"},
    )


def _response(item):
    response = {"id": _new_id("resp")}
    usage = {
        "input_tokens": INPUT + CACHE_READ,
        "input_tokens_details": {"cached_tokens": CACHE_READ},
        "output_tokens": OUTPUT,
        "total_tokens": INPUT + CACHE_READ + OUTPUT,
    }
    return _events(
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    )


def _events(*events):
    return Reply("".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events))


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def _text(content):
    return content if isinstance(content, str) else "\n".join(piece.get("text", "") for piece in content)


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
