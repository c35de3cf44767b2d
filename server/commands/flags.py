"""From the flags that choose models to a configuration."""

import argparse

from server.config import Config, load_config


def configured(arguments: argparse.Namespace, key_concurrency: int | None = None) -> Config:
    return load_config(
        arguments.config,
        small=arguments.small,
        chat_model=arguments.chat_model,
        device=arguments.device,
        key_concurrency=key_concurrency,
    )


def as_typed(arguments: argparse.Namespace) -> list[str]:
    """The same flags, for a hint that names another command."""
    values = {
        "--config": arguments.config,
        "--chat-model": arguments.chat_model,
        "--device": arguments.device,
    }
    return [f"{flag}={value}" for flag, value in values.items() if value] + ["--small"] * arguments.small
