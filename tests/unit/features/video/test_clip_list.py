"""Lists of clips, as people save them."""

import pytest

from stoker._features.video.formats.catalogue import read_clip_list

EXPECTED = [("a 1.mp4", 0, 0.5, 2.25), ("b,c.mp4", 12, 3, None)]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "list").write_text(text, "utf-8")
        return [item[:4] for item in read_clip_list(str(tmp_path / "list"), [str(tmp_path)])[1]]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "# clips\na 1.mp4 0 0.5 2.25\n\nb,c.mp4  12\t3\n",
        '"a 1.mp4","0","0.5","2.25"\n,,,\n"b,c.mp4",12.0,3,\n',
        'a 1.mp4, 0, .5, 2.25\n"b,c.mp4", 12, 3\n',
        "sep=;\nMy clips;;;\nwhat;which;from;to\na 1.mp4;0;0,5;2,25\nb,c.mp4;12;3;\n",
        "a 1.mp4\t0\t0,5\t2,25\nb,c.mp4\t12\t3\t\n",
        'id,video,time_start,time_end,label\n7,a 1.mp4,0.5,2.25,0\n8,"b,c.mp4",3,,12\n',
    ],
)
def test_ordinary_forms(read, text):
    assert read(text) == EXPECTED


@pytest.mark.parametrize(
    "line",
    [
        "a.mp4;0;1.250",
        "a.mp4;0;1\xa0250",
        'a.mp4,0,"1,250"',
        "a.mp4,0,,2",
        "a.mp4,0,1,5,2",
        "a.mp4",
        "a.mp4\t0\t\t2",
        "a.mp4 0 1\xa0250",
        "a.mp4 0 1 2 3",
    ],
)
def test_a_doubtful_line_is_named(read, line):
    separator = next((mark for mark in ";,\t" if mark in line), " ")
    with pytest.raises(ValueError, match=r"line 2\b.* must have a name, a label"):
        read(f"b.mp4{separator}1\n{line}\n")


def test_a_header_says_where_the_columns_are(read):
    for separator in ", ":
        text = "youtube_id,start,end,label\na.mp4,1,2,3\n".replace(",", separator)
        assert read(text) == [("a.mp4", 3, 1, 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("video,start,end\na.mp4,1,2", "line 1 is unclear as a header"),
        ("video,label,t0,t1\na.mp4,1,2,3", "'t0', which may be part of a range"),
        ("video,label,start,duration\na.mp4,1,2,3", "'duration', which may be part of a range"),
    ],
)
def test_a_doubtful_header_is_not_passed_over(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)
