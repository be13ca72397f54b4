"""The reader of astronomers' images."""

from stoker._core import kinds
from stoker._core.arrays import Array
from stoker._core.batch import Batch, Value
from stoker._core.convert import saturate
from stoker._core.errors import SampleError
from stoker._core.schema import option
from stoker._formats import fits
from stoker._operators.readers.checks import require_one_form
from stoker._operators.readers.listed import (
    ListedFiles,
    ListingReader,
    WholeFiles,
    file_filter,
)
from stoker._plans.calls import call_on_pool
from stoker._plans.copy import Copy

_TYPES = kinds.list_of(kinds.ELEMENT_TYPE)


class Fits(ListingReader[ListedFiles], name="experimental.readers.fits"):
    """Reads images from FITS files, compressed or not, with BSCALE and BZERO applied."""

    devices = ("cpu", "gpu")

    file_filter = file_filter("*.fits")
    hdu_indices = option(
        kinds.list_of(kinds.at_least(1)),
        [2],
        "The units to read, an output for each. 1 is the primary.",
    )
    dtypes = option(_TYPES, None, "A type to convert each output to. By default, the files' own.")

    @property
    def output_count(self) -> int:
        return len(self.hdu_indices) + self.trace_count

    def validate(self) -> None:
        super().validate()
        if not self.hdu_indices:
            raise ValueError("`hdu_indices` is empty")
        if self.dtypes is not None and len(self.dtypes) != len(self.hdu_indices):
            raise ValueError(
                f"got {len(self.dtypes)} `dtypes` for {len(self.hdu_indices)} `hdu_indices`"
            )

    def prepare(self, max_batch_size: int) -> None:
        self._contents = WholeFiles()
        super().prepare(max_batch_size)

    def list_records(self) -> ListedFiles:
        fits.library()
        return self.list_files(self.file_filter)

    def read(self, index: ListedFiles, records: Array) -> tuple[Value, ...]:
        files, numbers, dtypes = index.select(records), self.hdu_indices, self.dtypes
        fetched = None
        if index.is_remote:
            fetched = self.iteration.compute(self._contents.read(index, records, self.upcoming))

        def read_file(sample: int) -> list[Array]:
            source = index.path(records[sample]) if fetched is None else fetched.sample(sample)
            images = fits.read_images(source, numbers)
            return images if dtypes is None else list(map(saturate, images, dtypes))

        try:
            samples = call_on_pool(read_file, len(records), self.iteration)
        except SampleError as error:
            error.source = files[error.sample]
            raise
        outputs = []
        for images in zip(*samples, strict=True):
            require_one_form([(image.dtype, image.ndim) for image in images], files)
            outputs.append(Copy(Batch.of_samples(images, "", files)))
        return *outputs, *self.traces(files, records)
