"""The routes, and the process that listens."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from verbalize.decoding.generator import Generator, load
from verbalize.decoding.strategies import Beam
from verbalize.errors import SettingError, VerbalizeError
from verbalize.records.examples import Example, table_example
from verbalize.serving.batching import Batcher, BusyError
from verbalize.serving.bodies import MAX_BYTES, Completion, Generation, parsed, table_of
from verbalize.serving.guard import LOOPBACK_NAMES, Guard, bracketed

log = logging.getLogger(__name__)

_MAX_CONNECTIONS = 512


def serve(
    *models: str | os.PathLike[str],
    host: str = "127.0.0.1",
    port: int = 8000,
    names: Collection[str] = (),
    precision: str = "auto",
) -> None:
    """Until Ctrl-C. `names` are those by which clients may call this machine, besides `host`."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family) as listening:
        app = application([load(model, precision) for model in models], (host, *names))
        if host not in LOOPBACK_NAMES:
            log.warning("Whoever reaches %s can use the models. There is no login.", host)
        log.info("Serving on http://%s:%d", bracketed(host), listening.getsockname()[1])
        with suppress(KeyboardInterrupt):
            server_of(app).run([listening])


def server_of(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(app, log_level="warning", ws="none", limit_concurrency=_MAX_CONNECTIONS)
    return uvicorn.Server(config)


def application(generators: Sequence[Generator], names: Collection[str] = ()) -> ASGIApp:
    api = _Api(generators)
    routes = [
        Route("/api/models", api.models),
        Route("/api/generate", api.generate, methods=["POST"]),
        Route("/api/complete", api.complete, methods=["POST"]),
        Route("/api/table", _table, methods=["POST"]),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True)),
    ]
    handlers = dict.fromkeys((VerbalizeError, HTTPException, ClientDisconnect), _refusal)
    return Guard(Starlette(routes=routes, exception_handlers=handlers, lifespan=api.running), names)


class _Api:
    def __init__(self, generators: Sequence[Generator]) -> None:
        self._generators = {
            "complete" if each.usage.method.reads_tables else "generate": each
            for each in generators
        }
        if not 0 < len(generators) == len(self._generators):
            raise SettingError("Give one model that reads records, one that reads tables, or both.")

    @asynccontextmanager
    async def running(self, app: Starlette) -> AsyncIterator[None]:
        with closing(Batcher()) as self._batcher:
            yield

    async def models(self, request: Request) -> Response:
        known = self._generators.items()
        return JSONResponse({kind: {"columns": each.usage.columns.facts} for kind, each in known})

    async def generate(self, request: Request) -> Response:
        generator = self._generator("generate", "records")
        body = await run_in_threadpool(parsed, await _content(request), Generation)
        examples, given = await run_in_threadpool(body.read, trained := generator.usage.columns)
        unknown = [name for name in given.facts if trained.facts and name not in trained.facts]
        outputs = await self._outputs(generator, examples, body)
        return JSONResponse({"outputs": outputs, "unknown_columns": unknown})

    async def complete(self, request: Request) -> Response:
        generator = self._generator("complete", "tables")
        body = await run_in_threadpool(parsed, await _content(request), Completion)
        example = table_example(await run_in_threadpool(body.read), prefix=body.prefix)
        (output,) = await self._outputs(generator, [example], body)
        return JSONResponse(output)

    async def _outputs(
        self, generator: Generator, examples: Sequence[Example], body: Generation | Completion
    ) -> list[object]:
        outputs = self._batcher.submit(generator, Beam(max(body.beams, body.n_best)), examples)
        return [each.as_json(body.n_best) for each in await asyncio.wrap_future(outputs)]

    def _generator(self, kind: str, reads: str) -> Generator:
        if kind not in self._generators:
            raise HTTPException(404, f"This server has no model that reads {reads}.")
        return self._generators[kind]


async def _table(request: Request) -> Response:
    table = await run_in_threadpool(table_of, await _content(request))
    width = max(cell.column for cell in table.cells)
    rows = [[""] * width for _ in range(1 + max(table.rows))]
    for cell in table.cells:
        rows[cell.row][cell.column - 1] = cell.value
    return JSONResponse({"title": ", ".join(cell.value for cell in table.titles), "table": rows})


async def _content(request: Request) -> bytes:
    content = bytearray()
    async for part in request.stream():
        content += part
        if len(content) > MAX_BYTES:
            raise HTTPException(413, "A request may have 1 MiB. Send it in parts.")
    return bytes(content)


async def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, BusyError):
        return JSONResponse({"error": str(error)}, 503, {"Retry-After": "1"})
    return JSONResponse({"error": str(error)}, 400)
