"""Saves the builder in a BeautifulSoup. One for lxml has a compiled parser, which it makes anew for each use."""

from __future__ import annotations

import sys
from typing import Any

from . import instances
from .calls import Reduced, made_then_filled


def is_lxml_builder(value: Any) -> bool:
    builder = getattr(sys.modules.get("bs4.builder"), "LXMLTreeBuilderForXML", None)
    return builder is not None and issubclass(type(value), builder)


def reduce_builder(builder: Any) -> Reduced:
    state = {**vars(builder), "parser": None}
    return made_then_filled(instances.make_instance, (type(builder), object, (), None), instances.fill_some, state)
