"""Text files are UTF-8, whatever the locale is."""

import json

from data_sets import random_coco, write_coco
from support import python

ASCII = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


def test_names_and_classes_under_an_ascii_locale(tmp_path):
    document = random_coco(["é/猫.jpg"])
    document["categories"][0]["name"] = "猫"
    write_coco(tmp_path, document)
    (tmp_path / "table").write_text("path,label\né/猫.jpg,猫\n", "utf-8")
    (tmp_path / "list").write_text("é\\猫.jpg 0\n", "utf-8-sig")
    (tmp_path / "names").write_text("é/猫.jpg\n", "utf-16")
    (tmp_path / "manifest").write_text(json.dumps({"audio_filepath": "é/猫.jpg", "text": "猫"}))
    script = """
        import json, os, sys
        from data_sets import pipeline_of
        from stoker._features.audio.nemo import read_manifest
        from stoker._io.tables.file_list import read_name_list

        os.chdir(sys.argv[1])
        assert sys.getfilesystemencoding() == "ascii" or sys.platform != "linux"
        assert os.path.exists(read_name_list("names", ".")[0])
        assert os.path.exists(read_manifest(os.path.abspath("manifest"), ".")[0].path)
        for reader, arguments in [
            ("file", {"file_list": "table", "label_columns": "label"}),
            ("file", {"file_list": "list", "class_names": ["\\u732b"]}),
            ("file", {"file_root": ".", "class_names": ["\\xe9"]}),
            ("coco", {"annotations_file": "notes.json"}),
        ]:
            pipeline = pipeline_of(f"readers.{reader}", 1, **arguments)
            print(json.dumps([pipeline.run()[0].at(0).tobytes().decode(), pipeline.class_names()]))
    """
    result = python(script, tmp_path, **ASCII)
    classes = [["猫"], ["猫"], ["é"], ["", "猫", "dog", "emu"]]
    found = list(map(json.loads, result.stdout.splitlines()))
    assert found == [["é/猫.jpg", names] for names in classes], result.stderr
