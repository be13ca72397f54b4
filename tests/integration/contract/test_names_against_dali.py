"""Each public name of the running DALI's modules and classes is here too, or has a reason."""

import importlib
import inspect
import pkgutil
import re

import frameworks  # noqa: F401, for its settings
import numpy as np
import pytest

import stoker
from stoker.tensors import TensorListCPU

# Patterns for whole paths below `nvidia.dali`.
LEFT_OUT = {
    "DALI's native graph and memory, which its Python classes wrap": [
        r"backend(_impl)?\.(Pipeline|PipelineDebug|OpSpec|Init|SharedMem|Stream|DLDeviceType)",
        r"backend(_impl)?\.(ExternalContextCheckpoint|CheckDLPackCapsule|Load\w+|\w+AndTarget)",
        r"backend(_impl)?\.(RestrictPinnedMemUsage|Get\w+Buffer\w+)",
        r"backend\.(check_cuda_runtime|cuda_checked|deprecation_warning|initialized)",
        r"backend\.OpSchema\.\w+",
        r"(ops|plugin)\..*\.spec",
        r"python_function_plugin",
    ],
    "CUDA calls, which belong to CuPy, and libraries that stoker does not use": [
        r"backend(_impl)?\.(CUDAStream\w+|[GS]etCUDA(Current|Stream)Device|IsDriverInitialized)",
        r"backend(_impl)?\.Get(Cufft|Npp|Nvimgcodec|OpenCV)Version",
        r"backend(_impl)?\.GetCxx11AbiFlag",
    ],
    "the machinery that makes DALI's own modules, pickles and printouts": [
        r"internal|reducers|external_source|.*\.hidden",
        r"ops\.(Reload|python_op_factory|register_[cg]pu_op)",
        r"ops\.PythonFunction\.(check_outputs|function_wrapper_\w+)",
        r"tensors\.(Pipeline\w+Adapter|format_\w+)",
        r"data_node\.not_iterable|pipeline\.WorkerPool|types\.dali_type_converters",
    ],
    "the plugins' undocumented helpers": [
        r"plugin\.jax\.(f|integration|clu\.get_spec_for_array|iterator\.default_num_threads_value)",
        r"plugin\.numba\.(address_as_void_pointer|minimal_numba_version)",
        r"plugin\.paddle\.(dtype_map|lod_tensor_clip|recursive_length|to_paddle_type)",
        r"plugin\.pytorch\.(TorchPythonFunction\.torch_wrapper|experimental\.proxy\.DALI\w+Ref)",
        r"experimental\.dynamic\.pytorch\.nodes\.T",
        r"experimental\.torchvision\.(v2\.(?!functional$)[\w.]+|\w+\.\w+_rules)",
        r"experimental\.torchvision\.\w+\.(verify|adjust|calculate|infer|preprocess)_\w+",
        r"experimental\.torchvision\.Resize\.\w*interpolation\w*",
    ],
    "an attribute of objects here, and of the class there": [
        r"auto_aug\.auto_augment\.Policy\.augmentations",
        r"auto_aug\..*\.Augmentation\.(mag_range|mag_to_param|op|param_device|randomly_negate)",
    ],
}
PATTERNS = [pattern for patterns in LEFT_OUT.values() for pattern in patterns]


def import_all(package):
    for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
        # The TensorFlow plugin is another distribution, which is compiled when it is installed.
        if not found.name.startswith(("_", "lib", "tf")):
            import_all(importlib.import_module(f"{package.__name__}.{found.name}"))


def is_defined_in(module, value):
    """Whether it is more than something that the module imported for its own use."""
    if inspect.ismodule(value):
        return value.__name__.rpartition(".")[0] == module.__name__
    home = getattr(value, "__module__", None) or type(value).__module__
    if not isinstance(home, str) or not home.startswith("nvidia.dali"):
        return isinstance(value, int | float | str | dict)
    is_own = f"{home}.".startswith(f"{module.__name__}.")
    return is_own or not module.__name__.startswith(("nvidia.dali.plugin", "nvidia.dali.exp"))


def missing(theirs, ours, path, seen):
    for name in (name for name in dir(theirs) if name[0] != "_"):
        value = getattr(theirs, name, None)
        if inspect.ismodule(theirs) and not is_defined_in(theirs, value):
            continue
        if not (hasattr(ours, name) or (name in ("name", "value") and isinstance(ours, type))):
            yield path + name
        elif inspect.ismodule(value) and not inspect.ismodule(getattr(ours, name)):
            continue  # a function that hides its own module
        elif (inspect.ismodule(value) or isinstance(value, type)) and id(value) not in seen:
            seen.add(id(value))
            yield from missing(value, getattr(ours, name), f"{path}{name}.", seen)


def test_every_public_name_is_offered(dali):
    for module in "torch", "torchvision", "torchdata", "jax", "clu", "paddle":
        pytest.importorskip(module)
    import_all(dali)
    absent = list(missing(dali, stoker, "", set()))
    assert [path for path in absent if not any(re.fullmatch(it, path) for it in PATTERNS)] == []
    assert [it for it in PATTERNS if not any(re.fullmatch(it, path) for path in absent)] == []


def test_schemas_have_dalis_names_and_arguments(dali):

    for name in {*dali.backend.RegisteredCPUOps(), *dali.backend.RegisteredGPUOps()}:
        theirs, ours = dali.backend.GetSchema(name), stoker.backend.TryGetSchema(name)
        if name[0] == "_" or theirs.IsDocHidden() or "Function" in name:
            continue  # the functions' schemas describe what DALI's Python classes pass down
        assert (ours.OperatorName(), ours.ModulePath()) == (
            theirs.OperatorName(),
            theirs.ModulePath(),
        )
        for argument in filter(ours.HasArgument, theirs.GetArgumentNames()):
            is_text = theirs.GetArgumentType(argument) == dali.types.STRING
            if theirs.IsTensorArgument(argument) and not is_text:
                assert ours.IsTensorArgument(argument), (name, argument)


@pytest.mark.parametrize("copy", [False, True])
def test_to_torch_tensor_shares_memory_unless_it_copies(copy):
    pytest.importorskip("torch")
    array = np.int32([[1, 2]])
    tensor = stoker.plugin.pytorch.torch_utils.to_torch_tensor(TensorListCPU(array), copy)
    array[0, 0] = 7
    assert tensor.tolist() == [[1 if copy else 7, 2]]
