"""Gives images of formats 1 and 2 the facts that later ones have."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def upgrade(image: "Any") -> None:
    """Any pipeline of theirs works in the arena, as only a camera now does."""
    facts = image["facts"]
    if known := facts.get("known"):  # It ends with the spans of the state.
        end = 1
        for _ in image["inputs"][0]:
            end += 1 + 2 * known[end]
        facts["known"], facts["state"] = known[:end], known[end:]
    elif image["rows"] > image["steps"]:  # It has state to reset, and does not say where.
        facts["state"] = 0, image["arena_bytes"]
    if "feed" in facts:
        facts["period"], facts["needs_input"] = (0,), ()
        messages = facts["faults"][0] if "faults" in facts else ()
        if not any(each.startswith("feed was given") for each in messages):  # Only a camera has that fault.
            facts["slides"] = ()
