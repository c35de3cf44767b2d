"""The ways in which models write tool calls. One description gives a format its grammar and its parser."""
