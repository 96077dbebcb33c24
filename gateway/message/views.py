"""Choosing among views, and joining them."""

from gateway.message.content import Kind, View

MOST_VIEWS = 48


def capped(views: list[View]) -> list[View]:
    last = MOST_VIEWS - 1
    return [*views[:last], joined(views[last:])] if len(views) > MOST_VIEWS else views


def richness(views: list[View]) -> tuple[bool, bool]:
    return any(view.kind == "html" for view in views), bool(views)


def joined(views: list[View]) -> View:
    if len(views) == 1:
        return views[0]
    kinds = {view.kind for view in views}
    kind: Kind = "html" if "html" in kinds else kinds.pop() if len(kinds) == 1 else "plain"
    traits = dict.fromkeys(trait for view in views for trait in view.traits)
    return View("\n".join(view.text for view in views), kind, tuple(traits))
