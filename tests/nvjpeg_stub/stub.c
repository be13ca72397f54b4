/* nvJPEG's hardware back end, as strict as its header allows.
 *
 * It is compiled against that header, so it has the library's signatures, values and layouts. A
 * batch stays pending until `stub_finish`, which only then reads its arrays and settings again.
 * Nothing is freed, so that the use of a destroyed handle can be told.
 */
#include <stdlib.h>
#include <string.h>

#include "nvjpeg.h"

enum kind { DESTROYED, LIBRARY = 0x1001, STATE, PARSER, SETTINGS };

struct frame { int width, height, encoding, is_narrow; };
struct object { enum kind kind; struct nvjpegHandle *library; int pending; };
struct nvjpegHandle { struct object is; int children; };
struct nvjpegJpegStream { struct object is; int is_parsed; struct frame frame; };
struct nvjpegDecodeParams { struct object is; int x, y, width, height, format, orientation; };
struct item { const unsigned char *file; size_t size; nvjpegImage_t image; nvjpegDecodeParams_t settings; };
struct nvjpegJpegState {
    struct object is;
    int batch_size, format;
    const unsigned char *const *files;
    const size_t *sizes;
    nvjpegImage_t *images;
    nvjpegDecodeParams_t *settings;
    struct item *items;
};

/* The test sets these. */
void (*stub_fault)(const char *);
int (*stub_has_context)(void);
void (*stub_enqueue)(cudaStream_t, nvjpegJpegState_t);
void (*stub_write)(const unsigned char *, size_t, const char *, int, int, int, int, void *, size_t);
int stub_engines = 1, stub_is_broken, stub_smallest_side, stub_failures;
/* It reads these. */
int stub_alive, stub_batches, stub_states_used, stub_interpolates;

#define REQUIRE(condition) \
    if (!(condition)) { stub_fault(#condition); return NVJPEG_STATUS_INVALID_PARAMETER; }
#define IS(pointer, its_kind) ((pointer) && (pointer)->is.kind == (its_kind))
#define OF(handle, pointer, its_kind) \
    (IS(handle, LIBRARY) && IS(pointer, its_kind) && (pointer)->is.library == (handle))

static void *create(size_t size, enum kind kind, nvjpegHandle_t library) {
    struct object *object = calloc(1, size);
    object->kind = kind, object->library = library;
    if (library) __sync_fetch_and_add(&library->children, 1);
    __sync_fetch_and_add(&stub_alive, 1);
    return object;
}

static nvjpegStatus_t destroy(void *pointer, enum kind kind) {
    struct object *object = pointer;
    REQUIRE(object && object->kind == kind && !object->pending && stub_has_context());
    object->kind = DESTROYED;
    if (object->library) __sync_fetch_and_sub(&object->library->children, 1);
    __sync_fetch_and_sub(&stub_alive, 1);
    return NVJPEG_STATUS_SUCCESS;
}

static int parse(const unsigned char *file, size_t size, struct frame *frame) {
    if (size < 2 || file[0] != 0xFF || file[1] != 0xD8) return 0;
    for (size_t at = 2; at + 12 <= size && file[at] == 0xFF; at += 2 + (file[at + 2] << 8 | file[at + 3])) {
        const unsigned char *segment = file + at;
        if (segment[1] >= 0xC0 && segment[1] <= 0xC2) {
            frame->encoding = segment[1], frame->is_narrow = segment[11] >> 4 > 2;
            frame->height = segment[5] << 8 | segment[6], frame->width = segment[7] << 8 | segment[8];
            return 1;
        }
    }
    return 0;
}

static int is_supported(const struct frame *frame) {
    return frame->encoding == NVJPEG_ENCODING_BASELINE_DCT && !frame->is_narrow
        && frame->width >= stub_smallest_side && frame->height >= stub_smallest_side;
}

static int is_inside(const struct frame *frame, nvjpegDecodeParams_t own) {
    return own->x >= 0 && own->y >= 0 && own->width > 0 && own->height > 0
        && own->x + own->width <= frame->width && own->y + own->height <= frame->height;
}

static const char *colours(int format) {
    return format == NVJPEG_OUTPUT_RGBI ? "RGB" : format == NVJPEG_OUTPUT_BGRI ? "BGR"
        : format == NVJPEG_OUTPUT_Y ? "GRAY" : NULL;
}

nvjpegStatus_t nvjpegGetProperty(libraryPropertyType type, int *value) {
    *value = type == MAJOR_VERSION ? NVJPEG_VER_MAJOR : type == MINOR_VERSION ? NVJPEG_VER_MINOR : NVJPEG_VER_PATCH;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegCreateEx(nvjpegBackend_t backend, nvjpegDevAllocator_t *device,
                              nvjpegPinnedAllocator_t *pinned, unsigned int flags, nvjpegHandle_t *handle) {
    REQUIRE(backend == NVJPEG_BACKEND_HARDWARE && !device && !pinned && stub_has_context());
    REQUIRE(!(flags & ~(NVJPEG_FLAGS_UPSAMPLING_WITH_INTERPOLATION)));
    if (stub_is_broken) return NVJPEG_STATUS_EXECUTION_FAILED;
    if (stub_engines < 0) return NVJPEG_STATUS_ARCH_MISMATCH;
    stub_interpolates = flags != 0;
    *handle = create(sizeof **handle, LIBRARY, NULL);
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegDestroy(nvjpegHandle_t handle) {
    REQUIRE(IS(handle, LIBRARY) && !handle->children);
    return destroy(handle, LIBRARY);
}

nvjpegStatus_t nvjpegGetHardwareDecoderInfo(nvjpegHandle_t handle, unsigned int *engines, unsigned int *cores) {
    REQUIRE(IS(handle, LIBRARY));
    *engines = stub_engines, *cores = 5;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStateCreate(nvjpegHandle_t handle, nvjpegJpegState_t *state) {
    REQUIRE(IS(handle, LIBRARY) && stub_has_context());
    *state = create(sizeof **state, STATE, handle);
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStreamCreate(nvjpegHandle_t handle, nvjpegJpegStream_t *parser) {
    REQUIRE(IS(handle, LIBRARY));
    *parser = create(sizeof **parser, PARSER, handle);
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegDecodeParamsCreate(nvjpegHandle_t handle, nvjpegDecodeParams_t *settings) {
    REQUIRE(IS(handle, LIBRARY));
    *settings = create(sizeof **settings, SETTINGS, handle);
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStateDestroy(nvjpegJpegState_t state) { return destroy(state, STATE); }
nvjpegStatus_t nvjpegJpegStreamDestroy(nvjpegJpegStream_t parser) { return destroy(parser, PARSER); }
nvjpegStatus_t nvjpegDecodeParamsDestroy(nvjpegDecodeParams_t own) { return destroy(own, SETTINGS); }

nvjpegStatus_t nvjpegDecodeParamsSetROI(nvjpegDecodeParams_t own, int offset_x, int offset_y, int roi_width, int roi_height) {
    REQUIRE(IS(own, SETTINGS) && !own->is.pending);
    own->x = offset_x, own->y = offset_y, own->width = roi_width, own->height = roi_height;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegDecodeParamsSetOutputFormat(nvjpegDecodeParams_t own, nvjpegOutputFormat_t format) {
    REQUIRE(IS(own, SETTINGS) && !own->is.pending && colours(format));
    own->format = format;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegDecodeParamsSetExifOrientation(nvjpegDecodeParams_t own, nvjpegExifOrientation_t orientation) {
    REQUIRE(IS(own, SETTINGS) && !own->is.pending);
    own->orientation = orientation;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegJpegStreamParseHeader(nvjpegHandle_t handle, const unsigned char *file, size_t size,
                                           nvjpegJpegStream_t parser) {
    REQUIRE(OF(handle, parser, PARSER));
    parser->is_parsed = parse(file, size, &parser->frame);
    return parser->is_parsed ? NVJPEG_STATUS_SUCCESS : NVJPEG_STATUS_BAD_JPEG;
}

nvjpegStatus_t nvjpegDecodeBatchedSupportedEx(nvjpegHandle_t handle, nvjpegJpegStream_t parser,
                                              nvjpegDecodeParams_t own, int *answer) {
    REQUIRE(OF(handle, parser, PARSER) && parser->is_parsed && OF(handle, own, SETTINGS));
    REQUIRE(is_inside(&parser->frame, own));
    *answer = is_supported(&parser->frame) ? 0 : 2;
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegDecodeBatchedPreAllocate(nvjpegHandle_t handle, nvjpegJpegState_t state, int batch_size, int width,
                                              int height, nvjpegChromaSubsampling_t sampling, nvjpegOutputFormat_t format) {
    REQUIRE(OF(handle, state, STATE) && batch_size > 0 && width > 0 && height > 0 && stub_has_context());
    REQUIRE(sampling == NVJPEG_CSS_444 && colours(format));
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegDecodeBatchedInitialize(nvjpegHandle_t handle, nvjpegJpegState_t state, int batch_size,
                                             int threads, nvjpegOutputFormat_t format) {
    REQUIRE(OF(handle, state, STATE) && !state->is.pending && stub_has_context());
    REQUIRE(batch_size > 0 && threads == 1 && colours(format));
    stub_states_used += !state->items;
    state->batch_size = batch_size, state->format = format;
    state->items = realloc(state->items, batch_size * sizeof *state->items);
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t nvjpegDecodeBatchedEx(nvjpegHandle_t handle, nvjpegJpegState_t state, const unsigned char *const *files,
                                     const size_t *sizes, nvjpegImage_t *images, nvjpegDecodeParams_t *settings,
                                     cudaStream_t stream) {
    REQUIRE(OF(handle, state, STATE) && !state->is.pending && state->batch_size && stub_has_context());
    if (stub_failures > 0) {
        stub_failures--, state->batch_size = 0; /* it must be initialised again */
        return NVJPEG_STATUS_BAD_JPEG;
    }
    for (int i = 0; i < state->batch_size; i++) {
        struct frame frame;
        nvjpegDecodeParams_t own = settings[i];
        REQUIRE(OF(handle, own, SETTINGS) && !own->is.pending);
        REQUIRE(own->format == state->format && own->orientation == NVJPEG_ORIENTATION_NORMAL);
        REQUIRE(parse(files[i], sizes[i], &frame) && is_supported(&frame) && is_inside(&frame, own));
        REQUIRE(images[i].pitch[0] >= (size_t)own->width * (own->format == NVJPEG_OUTPUT_Y ? 1 : 3));
        for (int plane = 1; plane < NVJPEG_MAX_COMPONENT; plane++)
            REQUIRE(!images[i].channel[plane] && !images[i].pitch[plane]);
        own->is.pending = 1;
        state->items[i] = (struct item){files[i], sizes[i], images[i], own};
    }
    state->files = files, state->sizes = sizes, state->images = images, state->settings = settings;
    state->is.pending = 1, stub_batches++;
    stub_enqueue(stream, state);
    return NVJPEG_STATUS_SUCCESS;
}

nvjpegStatus_t stub_finish(nvjpegJpegState_t state) {
    REQUIRE(IS(state, STATE) && state->is.pending);
    for (int i = 0; i < state->batch_size; i++) {
        struct item *item = &state->items[i];
        nvjpegDecodeParams_t own = item->settings;
        REQUIRE(state->files[i] == item->file && state->sizes[i] == item->size && state->settings[i] == own);
        REQUIRE(!memcmp(&state->images[i], &item->image, sizeof item->image));
        stub_write(item->file, item->size, colours(own->format), own->y, own->x, own->height, own->width,
                   item->image.channel[0], item->image.pitch[0]);
        own->is.pending = 0;
    }
    state->is.pending = 0;
    return NVJPEG_STATUS_SUCCESS;
}
