"""The three kinds of output item while they are written, each with the events that tell of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from engines.chat.types import TokenLogprob
from server.routes.generation import new_id
from server.routes.generation_answer import Logprob, logprob
from server.routes.responses.answer import Identified, ItemStatus, OutputItem, OutputText, SummaryText
from server.routes.responses.events import InItem, InSummary, InText, ResponseEvent


class Output(ABC):
    id_prefix: str

    def __init__(self, index: int) -> None:
        self.id = new_id(self.id_prefix)
        self.status: ItemStatus = "in_progress"
        self._index = index
        self._place: InItem = {"item_id": self.id, "output_index": index}
        self._pieces: list[str] = []

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    @abstractmethod
    def item(self) -> OutputItem: ...

    def open(self) -> Iterator[ResponseEvent]:
        yield {"type": "response.output_item.added", "output_index": self._index, "item": self.item()}

    def close(self) -> Iterator[ResponseEvent]:
        yield {"type": "response.output_item.done", "output_index": self._index, "item": self.item()}

    def _identity(self) -> Identified:
        return {"id": self.id, "status": self.status}


class Text(Output):
    id_prefix = "msg_"

    def __init__(self, index: int) -> None:
        super().__init__(index)
        self._in_text: InText = {**self._place, "content_index": 0}
        self._logprobs: list[Logprob] = []

    def item(self) -> OutputItem:
        content = [self._part()] if self._pieces else []
        return {"type": "message", **self._identity(), "role": "assistant", "content": content}

    def open(self) -> Iterator[ResponseEvent]:
        yield from super().open()
        yield {"type": "response.content_part.added", **self._in_text, "part": self._part()}

    def write(self, text: str, entries: Iterable[TokenLogprob]) -> ResponseEvent:
        logprobs = [logprob(entry) for entry in entries]
        self._pieces.append(text)
        self._logprobs += logprobs
        return {"type": "response.output_text.delta", **self._in_text, "delta": text, "logprobs": logprobs}

    def close(self) -> Iterator[ResponseEvent]:
        yield {
            "type": "response.output_text.done",
            **self._in_text,
            "text": self.text,
            "logprobs": self._logprobs,
        }
        yield {"type": "response.content_part.done", **self._in_text, "part": self._part()}
        yield from super().close()

    def _part(self) -> OutputText:
        return {"type": "output_text", "text": self.text, "annotations": [], "logprobs": [*self._logprobs]}


class Reasoning(Output):
    """It is all of the reasoning, yet goes out as the summary: some clients show nothing else."""

    id_prefix = "rs_"

    def __init__(self, index: int) -> None:
        super().__init__(index)
        self._in_summary: InSummary = {**self._place, "summary_index": 0}

    def item(self) -> OutputItem:
        return {"type": "reasoning", **self._identity(), "summary": [self._part()] if self._pieces else []}

    def open(self) -> Iterator[ResponseEvent]:
        yield from super().open()
        yield {"type": "response.reasoning_summary_part.added", **self._in_summary, "part": self._part()}

    def write(self, text: str) -> ResponseEvent:
        self._pieces.append(text)
        return {"type": "response.reasoning_summary_text.delta", **self._in_summary, "delta": text}

    def close(self) -> Iterator[ResponseEvent]:
        yield {"type": "response.reasoning_summary_text.done", **self._in_summary, "text": self.text}
        yield {"type": "response.reasoning_summary_part.done", **self._in_summary, "part": self._part()}
        yield from super().close()

    def _part(self) -> SummaryText:
        return {"type": "summary_text", "text": self.text}


class Call(Output):
    id_prefix = "fc_"

    def __init__(self, index: int, name: str) -> None:
        super().__init__(index)
        self._name = name
        self._call_id = new_id("call_")

    def item(self) -> OutputItem:
        return {
            "type": "function_call",
            **self._identity(),
            "call_id": self._call_id,
            "name": self._name,
            "arguments": self.text,
        }

    def write(self, arguments: str) -> ResponseEvent:
        self._pieces.append(arguments)
        return {"type": "response.function_call_arguments.delta", **self._place, "delta": arguments}

    def close(self) -> Iterator[ResponseEvent]:
        yield {
            "type": "response.function_call_arguments.done",
            **self._place,
            "name": self._name,
            "arguments": self.text,
        }
        yield from super().close()
