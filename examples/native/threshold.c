/* cc -O2 -shared -fPIC -I "$INCLUDE" threshold.c -o libstoker_threshold.so
 * where INCLUDE is what `stoker.plugin_manager.include_dir()` returns. */
#include <stoker.h>

static const char *setup(const StokerSample *sample) {
    const StokerTensor *image = &sample->inputs[0];
    if (image->type != STOKER_UINT8 || image->ndim != 3) return "the input must be UINT8 HWC";
    if (sample->arguments[0].real < 0) return "`level` must not be negative";
    sample->outputs[0].type = STOKER_BOOL;
    sample->outputs[0].shape[2] = 1;
    return NULL;
}

static const char *run(const StokerSample *sample) {
    const uint8_t *pixel = (const uint8_t *)sample->inputs[0].data;
    uint8_t *mask = (uint8_t *)sample->outputs[0].data;
    int64_t channels = sample->inputs[0].shape[2];
    int64_t count = stoker_element_count(&sample->outputs[0]);
    for (int64_t index = 0; index < count; index++) {
        int64_t sum = 0;
        for (int64_t channel = 0; channel < channels; channel++) sum += *pixel++;
        mask[index] = sum > sample->arguments[0].real * channels;
    }
    return NULL;
}

static const StokerArgument arguments[] = {
    {"level", "The mean of its channels that a pixel must exceed.", STOKER_REAL, "127.5"},
};
static const StokerOperator operators[] = {
    {"example.threshold", "Marks the bright pixels.", 1, 1, 1, arguments, setup, run, NULL},
};

const StokerPlugin *stoker_plugin(void) {
    static const StokerPlugin plugin = {STOKER_ABI_VERSION, 1, operators};
    return &plugin;
}
