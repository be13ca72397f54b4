"""Whatever the kind of file, a bad one is named and costs only its own batch."""

import json

import numpy as np
import pytest
from astropy.io import fits
from cases.audio import sound_file, voice
from pyarrow import parquet, table
from support import assert_same, build, encode, exact, picture, run
from videos import write

from stoker import PipelineError, fn

NUMBERS = np.arange(3000, dtype=np.int16)


def decoding(decoder):
    return lambda paths: decoder(fn.readers.file(files=paths)[0])


def manifest(paths):
    listed = paths[0].with_name("manifest")
    listed.write_text("\n".join(json.dumps({"audio_filepath": path.name}) for path in paths))
    return fn.readers.nemo_asr(manifest_filepaths=listed)


def wav(path):
    sound_file(voice(4000), format="WAV").tofile(path)


# By its extension: how to write a file, and how to read some.
KINDS = {
    "jpg": (encode(picture(40, 40)).tofile, decoding(fn.decoders.image)),
    "png": (encode(picture(40, 40), "PNG").tofile, decoding(fn.decoders.image)),
    "wav": (wav, decoding(fn.decoders.audio)),
    "listed.wav": (wav, manifest),
    "mp4": (lambda path: write(path, 4), decoding(fn.decoders.video)),
    "mkv": (
        lambda path: write(path, 4),
        lambda paths: fn.readers.video(filenames=paths, sequence_length=4),
    ),
    "npy": (lambda path: np.save(path, NUMBERS), lambda paths: fn.readers.numpy(files=paths)),
    "bytes.npy": (lambda path: np.save(path, NUMBERS), decoding(fn.decoders.numpy)),
    "npz": (lambda path: np.savez(path, NUMBERS), lambda paths: fn.readers.numpy(files=paths)),
    "fits": (
        lambda path: fits.writeto(path, NUMBERS),
        lambda paths: fn.experimental.readers.fits(files=paths, hdu_indices=1),
    ),
    "parquet": (
        lambda path: parquet.write_table(table({"x": [NUMBERS]}), path),
        lambda paths: fn.readers.parquet(files=paths, columns="x"),
    ),
}
DAMAGE = {
    "empty": lambda path: path.write_bytes(b""),
    "text": lambda path: path.write_text("<html>Not found</html>\n" * 40),
    "cut": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3]),
    "deleted": lambda path: path.unlink(),
}


@pytest.mark.filterwarnings("ignore::UserWarning")  # astropy's
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_goes_bad_in_mid_epoch(tmp_path, kind, damage):
    (save, read), paths = KINDS[kind], [tmp_path / f"{name}.{kind}" for name in ("a", "odd", "c")]
    for path in paths:
        save(path)
    pipeline = build(lambda _: read(paths), batch_size=1, exec_pipelined=False)
    first = pipeline.run()
    DAMAGE[damage](paths[1])
    with pytest.raises(PipelineError, match=rf"failed on sample 0 \(.*odd\.{kind}"):
        pipeline.run()
    assert_same(pipeline.run(), first)


def test_an_image_is_known_by_its_contents_and_not_by_its_name(tmp_path):
    encode(picture(9, 9), "PNG").tofile(tmp_path / "a.JPEG")
    images = run(lambda _: fn.decoders.image(fn.readers.file(file_root=tmp_path)[0]))
    exact(images[0], picture(9, 9))
