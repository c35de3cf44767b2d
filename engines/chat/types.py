from dataclasses import dataclass


@dataclass(frozen=True)
class ChatRequest:
    pass


@dataclass(frozen=True)
class ChatEvent:
    pass
