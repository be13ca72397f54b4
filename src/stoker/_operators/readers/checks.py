"""The readers' checks. A reader has no input to name a sample by, so these take its sources."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from stoker._core.arrays import Array
from stoker._core.batch import Sources
from stoker._core.errors import SampleError
from stoker._formats import storage
from stoker._formats.limits import Limit, LimitError


def check_location(name: str, location: str | None) -> None:
    if "\0" in (location or ""):
        raise ValueError(f"`{name}` has a NUL character in it: {location!r}")
    storage.check_scheme(location or "")


def require_records(valid: Array, sources: Sources | None, complaint: Callable[[int], str]) -> None:
    if not valid.all():
        sample = int(valid.argmin())
        raise SampleError(sample, complaint(sample), sources[sample] if sources else "")


def require_within(limit: Limit, amounts: Array, sources: Sources | None, subject: str) -> None:
    sample = int(amounts.argmax())
    try:
        limit.check(int(amounts[sample]), subject)
    except LimitError as error:
        raise SampleError(sample, str(error), sources[sample] if sources else "") from None


def require_one_form(forms: Sequence[tuple[Hashable, int]], sources: Sources) -> None:
    """Takes each sample's type and rank, and blames the first that is unlike most."""
    if len(counts := Counter(forms)) > 1:
        usual = counts.most_common(1)[0][0]
        odd = next(sample for sample, form in enumerate(forms) if form != usual)
        raise SampleError(
            odd,
            f"it holds {forms[odd][0]} with {forms[odd][1]} axes, but "
            f"{sources[forms.index(usual)]} holds {usual[0]} with {usual[1]}; a batch must have "
            "one type and rank",
            sources[odd],
        )
