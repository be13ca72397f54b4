// nvcc -O2 -shared -Xcompiler -fPIC -I "$INCLUDE" negative.cu -o libstoker_negative.so
// where INCLUDE is what `stoker.plugin_manager.include_dir()` returns.
#include <stoker.h>

namespace {

__global__ void negate(uint8_t *target, const uint8_t *source, int64_t count) {
    int64_t step = int64_t(gridDim.x) * blockDim.x;
    for (int64_t index = blockIdx.x * blockDim.x + threadIdx.x; index < count; index += step)
        target[index] = 255 - source[index];
}

const char *setup(const StokerSample *sample) {
    return sample->inputs[0].type == STOKER_UINT8 ? nullptr : "the input must be UINT8";
}

const char *run_cpu(const StokerSample *sample) {
    auto *target = static_cast<uint8_t *>(sample->outputs[0].data);
    auto *source = static_cast<const uint8_t *>(sample->inputs[0].data);
    int64_t count = stoker_element_count(sample->inputs);
    for (int64_t index = 0; index < count; index++) target[index] = 255 - source[index];
    return nullptr;
}

const char *run_gpu(const StokerSample *samples, int64_t count, void *stream) {
    for (const StokerSample *sample = samples; sample < samples + count; sample++)
        negate<<<128, 256, 0, static_cast<cudaStream_t>(stream)>>>(
            static_cast<uint8_t *>(sample->outputs[0].data),
            static_cast<const uint8_t *>(sample->inputs[0].data),
            stoker_element_count(sample->inputs));
    cudaError_t status = cudaGetLastError();
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

const StokerOperator operators[] = {
    {"example.negative", "Inverts each element.", 1, 1, 0, nullptr, setup, run_cpu, run_gpu},
};

}  // namespace

const StokerPlugin *stoker_plugin(void) {
    static const StokerPlugin plugin = {STOKER_ABI_VERSION, 1, operators};
    return &plugin;
}
