"""A comparison as terminal text, Markdown, records and a page."""
