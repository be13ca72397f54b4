"""Sound files as recorders, taggers and `cat` leave them, and sound at a lower rate."""

import io
import json
import struct

import av
import numpy as np
import pytest
import soundfile
from cases.audio import voice
from support import build, exact, samples

import stoker.dynamic as ndd
from stoker import PipelineError, fn, types

each = pytest.mark.parametrize
RATE = 16000
FIRST, SECOND = voice(RATE), voice(RATE + 777, 1)


def written(kind, subtype=None, signal=FIRST, rate=RATE, **options):
    soundfile.write(file := io.BytesIO(), signal, rate, subtype, format=kind, **options)
    return file.getvalue()


class Pipe:
    def __init__(self):
        self.write, self.getvalue = (file := io.BytesIO()).write, file.getvalue


def muxed(container, codec, signal=FIRST, file=io.BytesIO, muxer=None, **settings):
    with av.open(file := file(), "w", container, options=muxer) as output:
        stream = output.add_stream(codec, RATE, layout="mono", **settings)
        frame = av.AudioFrame.from_ndarray(signal[None], settings.get("format", "flt"), "mono")
        frame.sample_rate, frame.pts = RATE, 0
        output.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


def heard(data, **options):
    file = np.frombuffer(bytes(data), np.uint8)
    return samples(build(lambda _, x: fn.decoders.audio(x, **options)[0], [file]).run()[0])[0][:, 0]


def bare_mp3(signal=FIRST):
    return muxed("mp3", "libmp3lame", signal, muxer={"write_xing": "0", "id3v2_version": "0"})


def ape(has_header):
    item = struct.pack("<II", 600, 2) + b"Cover Art\0" + bare_mp3()[:600]  # it looks like frames
    part = struct.Struct("<8sIIII8x")
    header, footer = (
        part.pack(b"APETAGEX", 2000, len(item) + 32, 1, f) for f in (5 << 29, 1 << 31)
    )
    return (
        header + item + footer if has_header else struct.pack("<II", 2, 0) + b"Title\0ab" + footer
    )


TAILS = {
    "zeros": lambda: bytes(5000),
    "ID3v1": lambda: b"TAG" + b"\xff\xfb title".ljust(125),
    "ID3v2": lambda: b"ID3\4\0\0\0\0\4\0" + bare_mp3()[:512],
    "APE": lambda: ape(True) + b"TAG" + bytes(125),
    "APE without a header": lambda: ape(False),
    "Lyrics3": lambda: b"LYRICSBEGININD0000210000021LYRICS200TAG" + bytes(125),
}
MAKERS = {
    "mp3": lambda signal: muxed("mp3", "libmp3lame", signal),
    "lame": lambda signal: written("MP3", signal=signal),
    "vorbis": lambda signal: written("OGG", signal=signal),
    "opus": lambda signal: written("OGG", "OPUS", signal),
    "flac": lambda signal: written("FLAC", signal=signal),
    "wav": lambda signal: written("WAV", signal=signal),
    "aiff": lambda signal: written("AIFF", signal=signal),
    "rf64": lambda signal: written("RF64", signal=signal),
    "w64": lambda signal: written("W64", signal=signal),
    "au": lambda signal: written("AU", signal=signal),
    "caf": lambda signal: written("CAF", signal=signal),
    "nist": lambda signal: written("NIST", signal=signal),
    "alac": lambda signal: muxed("ipod", "alac", np.int16(signal * 32767), format="s16p"),
}


@each("tail", TAILS)
@each("make", [bare_mp3, lambda: written("MP3")], ids=["bare", "counted"])
def test_an_mp3s_tail_is_no_sound(make, tail):
    exact(heard(make() + TAILS[tail]()), heard(make()))


@each("kind", ["vorbis", "flac", "wav"])
@each("tail", ["zeros", "ID3v1"])
def test_nor_is_that_of_other_files(kind, tail):
    file = MAKERS[kind](FIRST)
    exact(heard(file + TAILS[tail]()), heard(file))


@each("kind", MAKERS)
def test_joined_files_give_one_after_the_other(kind):
    first, second = map(MAKERS[kind], (FIRST, SECOND))
    expected = np.concatenate([heard(it) for it in (first, second, first)])
    # FFmpeg 9 writes a shorter delay into its MP3 files, so every decoder gives more.
    extra = soundfile.info(io.BytesIO(first)).frames - len(FIRST) if kind == "mp3" else 0
    assert len(expected) == 2 * len(FIRST) + len(SECOND) + 3 * extra
    exact(heard(first + second + first), expected)
    exact(heard(first + second, offset=0.75, duration=0.5), expected[12000:20000])
    with pytest.raises(PipelineError, match="more than 20,000 samples"):
        heard(first + second, max_samples=20_000)
    with pytest.raises(PipelineError, match="cut short"):
        heard(first + second[: len(second) // 2])


@each(
    "container, codec, muxer",
    [
        ("ipod", "aac", None),
        ("mp4", "aac", {"movflags": "empty_moov"}),
        ("webm", "libopus", None),
        ("avi", "pcm_f32le", None),
    ],
)
def test_joined_containers_give_one_after_the_other(container, codec, muxer):
    first, second = (muxed(container, codec, it, muxer=muxer) for it in (FIRST, SECOND))
    exact(heard(first + second), np.concatenate([heard(first), heard(second)]))


def resized(file, sound=None, outer=None):
    """Returns a WAV or AIFF file that states other sizes."""
    order, name = ("<I", b"data") if file.startswith(b"RIFF") else (">I", b"SSND")
    changed = bytearray(file)
    struct.pack_into(order, changed, 4, len(file) - 8 if outer is None else outer)
    if sound is not None:
        struct.pack_into(order, changed, file.index(name) + 4, sound)
    return bytes(changed)


CHUNKS = b"LIST\5\0\0\0INFOx\0" + b"id3 " + struct.pack("<I", 3000) + bytes(range(250)) * 12


@each("stated", [0, 2, 1001, RATE // 2])
@each("after", [b"", CHUNKS], ids=["alone", "tagged"])
@each("subtype", ["PCM_16", "PCM_U8", "ULAW", "FLOAT"])
def test_a_wav_whose_size_is_too_small_gives_all_its_sound(subtype, after, stated):
    file = written("WAV", subtype)
    exact(heard(resized(file + after, stated)), heard(file))


def test_so_does_an_aiff():
    exact(heard(resized(written("AIFF"), RATE)), heard(written("AIFF")))


def test_sound_beyond_every_stated_size_is_refused():
    au, rf64 = written("AU"), written("RF64")
    for file in resized(written("WAV"), RATE, RATE + 36), au + au[-5000:], rf64 + rf64[-5000:]:
        with pytest.raises(PipelineError, match="bytes that may be sound follow the end"):
            heard(file)


@each(
    "after",
    [
        CHUNKS,
        b"LIST\0\0\0\1" + CHUNKS,
        b"\0\0" + CHUNKS,
        b"\xff" * 5000,
        b"\r\n--boundary--\r\n",
        b"ID3\3\0" + CHUNKS,
    ],
    ids=["chunks", "a wrong size", "padded chunks", "filler", "stray bytes", "tag"],
)
def test_what_follows_a_wavs_sound_is_passed_over(after):
    file = written("WAV")
    for tailed in file + after, resized(file + after), resized(file + after)[:-5]:
        exact(heard(tailed), heard(file))


@each("tail", TAILS)
def test_a_tag_between_two_mp3s(tail):
    second = written("MP3", signal=SECOND)
    expected = np.concatenate([heard(bare_mp3()), heard(second)])
    exact(heard(bare_mp3() + TAILS[tail]() + second), expected)


@each("kind", ["MP3", "OGG"])
def test_joined_files_must_have_one_rate(kind):
    with pytest.raises(PipelineError, match="its rate, its channels or its type change"):
        heard(written(kind) + written(kind, rate=8000))


@each("make", [bare_mp3, MAKERS["mp3"], MAKERS["vorbis"]])
@each("filler", [b"\0", b"\x55"])
def test_a_hole_is_still_damage(make, filler):
    file = bytearray(make(np.tile(FIRST, 5)))
    file[len(file) // 2 : len(file) // 2 + 1000] = filler * 1000
    with pytest.raises(PipelineError, match=r"damaged|cut short"):
        heard(file)


def test_mp3_inside_a_wav():
    exact(heard(muxed("wav", "libmp3lame")), heard(bare_mp3()))


@each("subtype", ["VORBIS", "OPUS"])
def test_an_ogg_without_its_end_flag(subtype):
    whole = written("OGG", subtype, np.tile(FIRST, 3))
    start, checksum = whole.rindex(b"OggS\0"), 0
    page = bytearray(whole[start:])
    page[5], page[22:26] = page[5] & ~4, bytes(4)
    for byte in page:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = checksum << 1 ^ 0x104C11DB7 * (checksum >> 31)
    page[22:26] = checksum.to_bytes(4, "little")
    exact(heard(whole[:start] + page)[: 3 * RATE], heard(whole))
    for cut in page[:3], page[:26], page[:-1], page[:30] + bytes(len(page)):
        with pytest.raises(PipelineError, match="cut short"):
            heard(whole[:start] + cut)


@each(
    ("outer", "inner"),
    [(0, 0), (36, 0), (32036, 0), (32036, 32044), (32044, 32044), (32036, 32036), (0, 32000)],
)
def test_a_wav_whose_sizes_are_wrong(outer, inner):
    file = bytearray(written("WAV"))
    file[4:8], file[40:44] = struct.pack("<I", outer), struct.pack("<I", inner)
    exact(heard(file), heard(written("WAV")))


def test_an_empty_wav_with_tags_stays_empty():
    assert len(heard(written("WAV", signal=FIRST[:0]) + b"LIST\4\0\0\0INFO")) == 0


@each("kind", ["wav", "aiff", "vorbis", "flac"])
def test_an_id3_tag_before_another_kind_of_file(kind):
    file = MAKERS[kind](FIRST)
    exact(heard(TAILS["ID3v2"]() + file), heard(file))


def test_a_recording_that_begins_within_a_frame():
    file = b"ID3\4" + bytes(6) + bare_mp3()[50:]
    assert len(heard(file + TAILS["Lyrics3"]())) == len(heard(bare_mp3())) - 576


@each("container", ["wav", "rf64", "aiff", "au", "caf"])
def test_a_file_that_was_written_to_a_pipe(container):
    signal = (FIRST * 30000).astype(np.int16)
    container, muxer = ("wav", {"rf64": "always"}) if container == "rf64" else (container, None)
    codec = "pcm_s16le" if container[0] == "w" else "pcm_s16be"
    file = muxed(container, codec, signal, Pipe, muxer, format="s16")
    exact(heard(file, dtype=types.INT16), signal)


@each("kind", ["WAV", "RF64", "W64", "NIST", "AU", "CAF", "AIFF"])
@each("missing", [2, 44, 16000])
def test_a_cut_of_any_length_is_refused(kind, missing):
    with pytest.raises(PipelineError, match="cut short"):
        heard(written(kind)[:-missing])


@each(
    ("kind", "subtype"),
    [("WAV", "GSM610"), ("WAV", "G721_32"), ("AU", "G723_24"), ("WAV", "IMA_ADPCM")],
)
def test_excerpts_of_telephone_codecs(kind, subtype):
    file = written(kind, subtype, np.tile(FIRST, 6), 8000)
    with soundfile.SoundFile(io.BytesIO(file)) as opened:
        expected = opened.read(opened.frames, "int16")[72000:76000]
    exact(heard(file, offset=9, duration=0.5, dtype=types.INT16), expected)


@each(
    ("container", "codec", "bits"),
    [
        ("flac", "flac", 32),
        ("matroska", "flac", 16),
        ("ipod", "alac", 24),
        ("mov", "pcm_s32le", 32),
        ("caf", "pcm_s16be", 16),
    ],
)
def test_lossless_sound_keeps_every_bit(container, codec, bits):
    signal = np.random.default_rng(0).integers(-(2**30), 2**30, 4096, np.int32)
    signal = signal >> 32 - bits << 32 - bits
    options = {"strict": "experimental", "bits_per_raw_sample": str(bits)}
    form = ("s16" if bits == 16 else "s32") + "p" * (codec == "alac")
    stored = (signal >> 16).astype(np.int16) if bits == 16 else signal
    file = muxed(container, codec, stored, format=form, options=options)
    exact(heard(file, dtype=types.INT32), signal)
    exact(heard(file, dtype=types.INT16), (signal >> 16).astype(np.int16))
    exact(heard(file), np.float32(signal / 2**31))


@each("way", ["audio_resample", "on a GPU", "decoder", "nemo_asr", "dynamic", "video"])
def test_a_lower_rate_loses_only_what_it_cannot_hold(way, tmp_path, request):
    low, high = (
        np.sin(2 * np.pi * hertz * np.arange(48000) / 48000) / 3 for hertz in (1000, 12000)
    )
    both = np.float32(low + high)
    (tmp_path / "a.wav").write_bytes(file := written("WAV", "FLOAT", both, 48000))
    (tmp_path / "a.json").write_text(json.dumps({"audio_filepath": "a.wav"}))
    rates = {"in_rate": 48000, "out_rate": RATE}
    if way == "on a GPU":
        request.getfixturevalue("gpu")

    def graph(lib, x):
        if way == "nemo_asr":
            return fn.readers.nemo_asr(manifest_filepaths=tmp_path / "a.json", sample_rate=RATE)[:2]
        if way == "video":
            return fn.readers.video(
                filenames=[film(tmp_path / "a.mkv", both)], sequence_length=10, enable_audio=True
            )[-1]
        return fn.audio_resample(x.gpu() if way == "on a GPU" else x, **rates)

    if way == "decoder":
        result = heard(file, sample_rate=RATE)
    elif way == "dynamic":
        result = np.asarray(ndd.audio_resample(both, **rates))
    else:
        result, *rate = (samples(output)[0] for output in build(graph, [both]).run())
        assert rate == [RATE] * (way == "nemo_asr")
    np.testing.assert_allclose(result[99:-99], low[::3][99:-99], atol=2e-3)


def film(path, signal):
    with av.open(path, "w") as output:
        video = output.add_stream("mpeg4", 10, width=16, height=16)
        sound = output.add_stream("pcm_f32le", 48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(signal[None], "flt", "mono")
        frame.sample_rate, frame.pts = 48000, 0
        output.mux([*sound.encode(frame), *sound.encode()])
        for _ in range(10):
            output.mux(video.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))))
        output.mux(video.encode())
    return path
