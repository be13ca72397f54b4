"""Speech features against transformers and kaldi-native-fbank, and through a real Whisper."""

import runpy

import numpy as np
import pytest
import soundfile
from cases.audio import voice
from support import ROOT, build, python, run, samples

from stoker import fn

transformers = pytest.importorskip("transformers")
knf = pytest.importorskip("kaldi_native_fbank")


@pytest.fixture
def paths(real_data):
    return sorted((real_data / "speech").glob("*.flac"))


def from_files(paths, features):
    files = [np.fromfile(path, np.uint8) for path in paths]
    return run(lambda lib, x: features(fn.decoders.audio(x)[0]), files)


def whisper(signals, n_mels=80):
    extractor = transformers.WhisperFeatureExtractor(feature_size=n_mels)
    return extractor(signals, sampling_rate=16000, return_tensors="np").input_features


@pytest.mark.parametrize("n_mels", [80, 128])
def test_whisper_features_of_real_speech(paths, n_mels):
    ours = from_files(paths, lambda audio: fn.whisper_features(audio, n_mels=n_mels))
    expected = whisper([soundfile.read(path)[0] for path in paths], n_mels)
    np.testing.assert_allclose(ours, expected, 0, 1e-3)


def test_whisper_features_of_any_length():
    rng = np.random.default_rng(0)
    lengths = 0, 1, 199, 1079, 1080, 1081, 479_700, 479_990, 480_000, 500_000
    signals = [rng.normal(0, 0.1, length).astype(np.float32) for length in lengths]
    signals += [np.zeros(900, np.float32), voice(5000) * 1e-4]
    ours = run(lambda lib, x: fn.whisper_features(x), signals)
    np.testing.assert_allclose(ours, whisper(signals), 0, 1e-3)


RENAMED = {
    "sample_frequency": "samp_freq",
    "frame_length": "frame_length_ms",
    "frame_shift": "frame_shift_ms",
    "preemphasis_coefficient": "preemph_coeff",
    "num_mel_bins": "num_bins",
}


def kaldi(signal, sample_scale=32768, **settings):
    options = knf.FbankOptions()
    options.frame_opts.dither = 0
    for name, value in settings.items():
        name = RENAMED.get(name, name)
        groups = options, options.frame_opts, options.mel_opts
        setattr(next(it for it in groups if hasattr(it, name)), name, value)
    bank = knf.OnlineFbank(options)
    bank.accept_waveform(options.frame_opts.samp_freq, (signal * sample_scale).tolist())
    bank.input_finished()
    return np.stack([bank.get_frame(n) for n in range(bank.num_frames_ready)])


@pytest.mark.parametrize("bins", [23, 80])
def test_kaldi_features_of_real_speech(paths, bins):
    ours = from_files(paths, lambda audio: fn.kaldi_fbank(audio, num_mel_bins=bins))
    for mine, path in zip(ours, paths, strict=True):
        integers, _ = soundfile.read(path, dtype="int16")
        np.testing.assert_allclose(mine, kaldi(integers, 1, num_mel_bins=bins), 0, 1e-2)


def test_the_scales_that_pretrained_models_expect(paths):
    signal, _ = soundfile.read(paths[0], dtype="float32")
    extract = transformers.Speech2TextFeatureExtractor(do_ceptral_normalize=False)
    [ours] = from_files(paths[:1], lambda audio: fn.kaldi_fbank(audio, num_mel_bins=80))
    np.testing.assert_allclose(
        ours, extract(signal, sampling_rate=16000).input_features[0], 0, 1e-2
    )

    options = {"num_mel_bins": 128, "window_type": "hanning", "sample_scale": 1}
    [ours] = from_files(paths[:1], lambda audio: fn.kaldi_fbank(audio, **options))
    extract = transformers.ASTFeatureExtractor(do_normalize=False, max_length=len(ours))
    np.testing.assert_allclose(ours, extract(signal, sampling_rate=16000).input_values[0], 0, 1e-2)


@pytest.mark.parametrize(
    "options",
    [
        {"snip_edges": False, "sample_scale": 1, "high_freq": -400, "num_mel_bins": 80},
        {"snip_edges": False, "frame_length": 5.1, "frame_shift": 12.1, "window_type": "sine"},
        {"window_type": "hanning", "remove_dc_offset": False, "low_freq": 0, "high_freq": 7000},
        {"window_type": "hamming", "round_to_power_of_two": False, "use_power": False},
        {"window_type": "blackman", "blackman_coeff": 0.4, "preemphasis_coefficient": 0.5},
        {"window_type": "rectangular", "use_energy": True, "energy_floor": 1e8},
        {"use_energy": True, "raw_energy": False, "htk_compat": True, "sample_frequency": 8000},
        {"sample_frequency": 22050, "use_log_fbank": False},
        {"sample_frequency": 44100, "frame_length": 20, "frame_shift": 10},
    ],
    ids=lambda options: "-".join(options),
)
def test_kaldis_options(gpu, options):
    lengths = (1700, 1103) if options.get("snip_edges", True) else (1039, 97, 160)
    signals = [voice(length) + np.float32(0.1) for length in lengths]
    signals.append(np.zeros_like(signals[-1]))
    outputs = build(lambda lib, x: [fn.kaldi_fbank(it, **options) for it in (x, x.gpu())], signals)
    bounds = (0, 1e-2) if options.get("use_log_fbank", True) else (1e-2, 0)
    for output in outputs.run():
        for mine, signal in zip(samples(output), signals, strict=True):
            expected = kaldi(signal, **options)
            assert mine.shape == expected.shape
            np.testing.assert_allclose(mine, expected, *bounds)


def test_whisper_hears_the_same_words(paths, tmp_path):
    script = """
        from huggingface_hub import snapshot_download
        wanted = ["*.json", "*.txt", "model.safetensors"]
        print(snapshot_download("openai/whisper-tiny", allow_patterns=wanted))
    """
    download = python(script, HF_HUB_OFFLINE="0")
    assert download.returncode == 0, download.stderr
    name, paths = download.stdout.splitlines()[-1], [paths[n] for n in (1, 3, 0)]
    for path in paths:
        (tmp_path / path.name).symlink_to(path)
    transcribe = runpy.run_path(str(ROOT / "examples" / "transcribe.py"))["transcribe"]
    ours = dict(transcribe(str(tmp_path), name, batch_size=2, language="en"))

    processor = transformers.WhisperProcessor.from_pretrained(name)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name)
    signals = [soundfile.read(path)[0] for path in paths]
    features = processor(signals, sampling_rate=16000, return_tensors="pt").input_features
    texts = processor.batch_decode(
        model.generate(features, language="en"), skip_special_tokens=True
    )
    assert ours == {path.name: text.strip() for path, text in zip(paths, texts, strict=True)}
    assert "want to stand around" in ours[paths[0].name]
