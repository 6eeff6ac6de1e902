"""The demo: a whole node, a small PACS and a simulated study, in a temporary folder."""
