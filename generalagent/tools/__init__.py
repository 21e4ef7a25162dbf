"""Functions that the model can call, from Python blocks or natively."""

from generalagent.tools.tool import Tool, Tools
from generalagent.tools.web import google_search, scrape_web
from generalagent.tools.wikipedia import wikipedia_search

__all__ = ["Tool", "Tools", "google_search", "scrape_web", "wikipedia_search"]
