"""The check that every stored format makes of its version."""


def require_version(
    subject: str, found: object, latest: int, error: type[Exception] = RuntimeError
) -> None:
    if found != latest:
        raise error(
            f"{subject} has format version {found}, and this version of stoker reads only up to "
            f"{latest}; upgrade stoker"
        )
