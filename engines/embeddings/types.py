from dataclasses import dataclass


@dataclass(frozen=True)
class EmbeddingRequest:
    pass


@dataclass(frozen=True)
class Embeddings:
    pass
