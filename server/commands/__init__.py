"""One module for each verb of `quintet`, with `run(arguments)`; and what those modules share."""
