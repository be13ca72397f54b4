"""Audio operators against DALI and librosa, on real speech."""

import json

import librosa
import numpy as np
import pytest
import soundfile
from cases.audio import sound_file
from support import compare, exact, floating, run, within_levels

import stoker


@pytest.fixture(scope="module")
def paths(real_data):
    return sorted(path for path in (real_data / "speech").iterdir() if path.suffix != ".txt")


@pytest.fixture(scope="module")
def speech(paths):
    return [soundfile.read(path, dtype="float32")[0] for path in paths if path.suffix == ".flac"]


def nearly(ours, theirs):
    """Integers too are sums of float32."""
    floating(ours.astype(np.float64), theirs) if ours.itemsize > 1 else within_levels(1, 0.05)(
        ours, theirs
    )


def resampled(ours, theirs):
    """DALI adds up positions in float32, and starts afresh after every 256 outputs."""
    if ours.ndim:
        nearly(ours[::256], theirs[::256])
    most = max(2e-3 * np.abs(theirs.astype(np.float64)).max(), ours.dtype.kind != "f")
    within_levels(most, most / 10)(ours, theirs)


def aliased(lib):
    """DALI never removes what a lower rate cannot hold."""
    return {"antialias": False} if lib is stoker else {}


def typed(lib, options):
    return {key: getattr(lib.types, v) if key == "dtype" else v for key, v in options.items()}


@pytest.mark.parametrize("dtype", ["INT16", "INT32", "FLOAT"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"downmix": True},
        {"sample_rate": 16000},
        {"sample_rate": 11025.5, "quality": 20, "downmix": True},
    ],
    ids=str,
)
def test_decoding(dali, paths, speech, options, dtype):
    files = [
        np.fromfile(path, np.uint8) for path in paths if dtype == "FLOAT" or path.suffix != ".ogg"
    ]
    files.append(sound_file(np.stack([speech[0], speech[0][::-1]], 1), 22050))

    def graph(lib, x):
        return lib.fn.decoders.audio(x, **typed(lib, options | {"dtype": dtype}), **aliased(lib))

    is_exact = not options and dtype != "FLOAT"
    compare(dali, graph, files, tolerance=exact if is_exact else resampled)


def check(dali, name, data, options, tolerance=nearly, **settings):
    def graph(lib, x):
        more = aliased(lib) if name == "audio_resample" else {}
        return getattr(lib.fn, name)(x, **typed(lib, options), **more)

    compare(dali, graph, data, tolerance=tolerance, **settings)


@pytest.mark.parametrize(
    "options",
    [
        {"scale": 0.7},
        {"in_rate": 16000, "out_rate": 44100, "quality": 0},
        {"out_length": 30001, "quality": 100},
    ],
    ids=str,
)
def test_resampling(dali, speech, options):
    check(dali, "audio_resample", speech, options, resampled)
    check(dali, "audio_resample", [x[:30000].reshape(-1, 3) for x in speech], options, resampled)


@pytest.mark.parametrize("target", ["INT8", "UINT8", "INT16", "UINT16", "INT32", "FLOAT"])
@pytest.mark.parametrize("source", ["int8", "uint8", "int16", "uint16", "uint32", "float32"])
def test_resampling_converts_types(dali, speech, source, target):
    signals = [x[5000:9000] / np.abs(x).max() for x in speech]
    if source != "float32":
        shifted = [(x + 1) / 2 if source[0] == "u" else x for x in signals]
        signals = [(x * 0.99 * np.iinfo(source).max).astype(source) for x in shifted]
    check(dali, "audio_resample", signals, {"scale": 1.5, "dtype": target}, resampled)


WINDOW = np.hamming(300).tolist()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("preemphasis_filter", {}),
        ("preemphasis_filter", {"border": "zero", "preemph_coeff": 0.5, "dtype": "FLOAT64"}),
        ("preemphasis_filter", {"border": "reflect"}),
        ("spectrogram", {}),
        ("spectrogram", {"nfft": 512, "window_length": 400, "window_step": 160, "layout": "tf"}),
        ("spectrogram", {"window_length": 300, "window_fn": WINDOW, "nfft": 1024, "power": 1}),
        ("spectrogram", {"window_length": 400, "center_windows": False}),
        ("spectrogram", {"reflect_padding": False}),
        ("power_spectrum", {"nfft": 1 << 17, "power": 1}),
        ("power_spectrum", {"nfft": 1 << 18, "axis": 0}),
    ],
    ids=lambda value: str(value)[:60],
)
def test_signals(dali, speech, name, options):
    check(dali, name, speech, options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cutoff_db": -20, "window_length": 256, "reset_interval": 512},
        {"cutoff_db": -10, "reference_power": 0.01},
        {"reference_power": 1e9},
    ],
    ids=str,
)
def test_silence(dali, speech, options):
    signals = [*speech, speech[0][9000:9500], np.zeros(99, np.float32)]
    check(dali, "nonsilent_region", signals, options, exact)
    check(dali, "nonsilent_region", [np.int16(x * 30000) for x in signals], options, exact)


@pytest.mark.parametrize("layout", ["ft", "tf"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mel_filter_bank", {}),
        ("mel_filter_bank", {"sample_rate": 16000, "nfilter": 80, "normalize": False}),
        ("mel_filter_bank", {"mel_formula": "htk", "freq_low": 300, "freq_high": 9000}),
        ("to_decibels", {}),
        ("to_decibels", {"multiplier": 20, "reference": 0.5, "cutoff_db": -80}),
        *[("mfcc", {"dct_type": kind, "n_mfcc": 13, "lifter": 22}) for kind in (1, 2, 3, 4)],
        *[("mfcc", {"dct_type": kind, "normalize": True}) for kind in (2, 3, 4)],
    ],
    ids=str,
)
def test_spectra(dali, speech, name, options, layout):
    spectra = [np.abs(librosa.stft(x, n_fft=512)) ** 2 for x in speech]
    spectra = [np.ascontiguousarray(x if layout == "ft" else x.T) for x in spectra]
    axis = {"axis": layout.index("f")} if name == "mfcc" else {}
    check(dali, name, spectra, options | axis, layout=layout)


@pytest.mark.parametrize(
    "options",
    [
        {"read_idxs": True, "dtype": "INT16", "downmix": False, "read_text": False},
        {
            "sample_rate": 8000,
            "quality": 70,
            "read_idxs": True,
            "min_duration": 1,
            "max_duration": 2,
        },
        {"read_sample_rate": False, "num_shards": 2, "shard_id": 1, "pad_last_batch": True},
    ],
    ids=str,
)
def test_manifests(dali, paths, tmp_path, options):
    lossless = [path for path in paths if path.suffix != ".ogg"]
    for name, some in (("a", lossless[:2]), ("b", lossless[2:])):
        entries = [
            {
                "audio_filepath": str(path),
                "text": f"é {n}",
                "offset": n / 4,
                "duration": 0.5 + 0.7 * n,
            }
            for n, path in enumerate(some)
        ]
        (tmp_path / name).write_text("\n".join(map(json.dumps, entries)))
    files = {"manifest_filepaths": [str(tmp_path / name) for name in "ab"]}

    def graph(lib):
        outputs = [*lib.fn.readers.nemo_asr(**files, **typed(lib, options), **aliased(lib))]
        if "sample_rate" in options:  # DALI gives the file's rate
            del outputs[1]
        return outputs

    compare(dali, graph, tolerance=resampled)


def test_features_equal_librosas(speech):
    def graph(lib, x):
        window = librosa.filters.get_window("hann", 400)
        power = lib.fn.spectrogram(x, window_length=400, window_step=160, window_fn=window)
        mel = lib.fn.mel_filter_bank(power, sample_rate=16000, nfilter=40)
        return lib.fn.mfcc(lib.fn.to_decibels(mel, cutoff_db=-80), n_mfcc=13, normalize=True)

    for ours, signal in zip(run(graph, speech), speech, strict=True):
        options = {"n_fft": 400, "hop_length": 160, "n_mels": 40, "pad_mode": "reflect"}
        mel = librosa.feature.melspectrogram(y=signal, sr=16000, **options)
        floating(ours, librosa.feature.mfcc(S=librosa.power_to_db(mel, ref=np.max), n_mfcc=13))
