"""A pretrained model cannot tell stoker's preprocessing from torchvision's."""

import pytest
from support import build, python

import stoker
from stoker import fn

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
pytest.importorskip("huggingface_hub")
safetensors = pytest.importorskip("safetensors.torch")


def test_resnet_18_predicts_the_same(real_data):
    model = torchvision.models.resnet18().eval()
    script = """
        from huggingface_hub import hf_hub_download
        print(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    """
    download = python(script, HF_HUB_OFFLINE="0")
    assert download.returncode == 0, download.stderr
    model.load_state_dict(safetensors.load_file(download.stdout.splitlines()[-1]))
    preset = torchvision.models.ResNet18_Weights.IMAGENET1K_V1.transforms()

    def graph(lib):
        files, _ = fn.readers.file(file_root=real_data / "photos")
        images = fn.decoders.image(files, adjust_orientation=False)
        images = fn.resize(images, resize_shorter=256, like="pillow")
        mean, std = ([255 * value for value in values] for values in (preset.mean, preset.std))
        return fn.crop_mirror_normalize(
            images, crop=[224, 224], mean=mean, std=std, rounding="half_even"
        )

    loader = stoker.Loader(build(graph, batch_size=64), framework="torch", extras=["source"])
    [(images, sources)] = loader
    load = torchvision.datasets.folder.pil_loader
    expected = torch.stack([preset(load(real_data / "photos" / source)) for source in sources])
    with torch.inference_mode():
        ours, theirs = model(images).softmax(1), model(expected).softmax(1)
    assert len(set(theirs.argmax(1).tolist())) > 15
    assert ours.argmax(1).tolist() == theirs.argmax(1).tolist()
    assert (ours - theirs).abs().max() < 0.02
