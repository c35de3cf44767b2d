from tests.support import store


def fetch_checkpoint(name):
    """The folder of a repository's transformers checkpoint, for a reference to load."""
    source = store().find(name)
    return store().fetch(source, [*source.matching("*.json", "*.txt", "[0-9]*_*/*.json"), *source.weights()])
