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
