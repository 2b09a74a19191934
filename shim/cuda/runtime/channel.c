/* Converts between the runtime's channel descriptors (cudaChannelFormatDesc) and the device's texel
 * formats. */
#include "shim/cuda/runtime/channel.h"

#include "shim/cuda/runtime/common.h"
#include "shim/device/memory_api/array.h"
#include "shim/face/refusal.h"

/* The `bits` of the format that packs channels of 10, 10, 10 and 2 bits into one word. */
enum { PACKED_1010102_BITS = 10 };

static const enum cudaChannelFormatKind plain_kinds[] = {
    [CHANNEL_UNSIGNED] = cudaChannelFormatKindUnsigned,
    [CHANNEL_SIGNED] = cudaChannelFormatKindSigned,
    [CHANNEL_FLOAT] = cudaChannelFormatKindFloat,
};

struct cudaChannelFormatDesc rt_cudaCreateChannelDesc(int x, int y, int z, int w,
                                                      enum cudaChannelFormatKind kind)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, kind};
}

static enum cudaChannelFormatKind kind_of(struct texel_format format)
{
    if (!format.normalized)
        return plain_kinds[format.kind];
    if (format.bits == PACKED_1010102_BITS)
        return cudaChannelFormatKindUnsignedNormalized1010102;
    return cudaChannelFormatKindUnsignedNormalized8X1 + normalized_format_index(format);
}

struct cudaChannelFormatDesc channels_from_format(struct texel_format format)
{
    int bits[MAX_CHANNELS] = {0};
    for (unsigned channel = 0; channel < format.channels; channel++)
        bits[channel] = (int)channel_bits(format, channel);
    return (struct cudaChannelFormatDesc){bits[0], bits[1], bits[2], bits[3], kind_of(format)};
}

cudaError_t format_from_channels(const struct cudaChannelFormatDesc *channels,
                                 struct texel_format *format)
{
    REQUIRE(channels);
    enum cudaChannelFormatKind kind = channels->f;
    if (kind == cudaChannelFormatKindNV12 ||
        (kind >= cudaChannelFormatKindUnsignedBlockCompressed1 &&
         kind <= cudaChannelFormatKindUnsignedBlockCompressed7SRGB))
        return refuse_work(cudaErrorNotSupported, "a block-compressed or planar channel format");
    bool is_signed =
        kind == cudaChannelFormatKindSigned || (kind >= cudaChannelFormatKindSignedNormalized8X1 &&
                                                kind <= cudaChannelFormatKindSignedNormalized16X4);
    *format = (struct texel_format){
        .kind = kind == cudaChannelFormatKindFloat ? CHANNEL_FLOAT
                : is_signed                        ? CHANNEL_SIGNED
                                                   : CHANNEL_UNSIGNED,
        .channels = !!channels->x + !!channels->y + !!channels->z + !!channels->w,
        .bits = (unsigned)channels->x,
        .normalized = kind > cudaChannelFormatKindFloat,
    };
    /* A descriptor is valid if converting its format back gives the same descriptor. */
    struct cudaChannelFormatDesc proper = channels_from_format(*format);
    bool valid = format_is_valid(*format) && memcmp(&proper, channels, sizeof proper) == 0;
    return valid ? cudaSuccess : cudaErrorInvalidChannelDescriptor;
}
