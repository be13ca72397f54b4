"""What everything that takes a pipeline over asks of it first."""

from stoker.pipeline import Pipeline


def checked_pipeline(given: object, name: str = "`pipeline`") -> Pipeline:
    if not isinstance(given, Pipeline):
        advice = "; call the function to get its pipeline" if callable(given) else ""
        raise TypeError(f"{name} must be a stoker pipeline, got {given!r}{advice}")
    return given
