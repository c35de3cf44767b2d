"""POST /v1/responses."""

from starlette.requests import Request
from starlette.responses import Response

from server.operation import Operation
from server.routes.addresses import resolve
from server.routes.generation import Models, generate
from server.routes.responses.answer import ModelResponse
from server.routes.responses.events import ResponseEvent
from server.routes.responses.recent import RecentItems
from server.routes.responses.request import ResponsesBody
from server.routes.responses.writer import ResponseWriter
from server.wire import read_json

__all__ = ["RecentItems", "respond"]


@Operation(
    name="createResponse",
    summary="Reply to a conversation, as items",
    takes=ResponsesBody,
    gives=ModelResponse,
    events=ResponseEvent,
)
async def respond(models: Models, recent: RecentItems, request: Request) -> Response:
    body = await read_json(request, ResponsesBody)
    address, service = resolve(models, request.user, body.model)
    shelf = recent[request.user.id]
    typed = body.typed(request.user.id, shelf)
    return await generate(service, ResponseWriter(address, typed, body, shelf))
