"""Where an object comes from, told without importing its library."""

from typing import Any


def libraries_of(thing: Any) -> set[str]:
    return {base.__module__.partition(".")[0] for base in type(thing).__mro__}


def final_step(model: Any) -> Any:
    """A Pipeline's last estimator, or the model itself."""
    return model.steps[-1][1] if isinstance(getattr(model, "steps", None), list) else model
