/* Parses and validates a fatbin's entries, chooses the PTX for a compute capability, and
 * decompresses it with LZ4 or zstd. */
#include "engine/fatbin/fatbin.h"

#include <inttypes.h>
#include <lz4.h>
#include <stdio.h>
#include <stdlib.h>
#include <zstd.h>

#include "engine/fatbin/format.h"

const void *fatbin_unwrap(const void *wrapper, size_t index)
{
    const struct fatbin_wrapper *fields = wrapper;
    if (fields->magic != FATBIN_WRAPPER_MAGIC)
        return index == 0 ? wrapper : NULL;
    if (fields->version == FATBIN_WRAPPER_LINKED && fields->prelinked)
        return fields->prelinked[index];
    return index == 0 ? fields->fatbin : NULL;
}

static enum fatbin_compression compression_of(const struct fatbin_entry_header *header)
{
    if (header->flags & FATBIN_FLAG_ZSTD)
        return FATBIN_ZSTD;
    if (header->flags & FATBIN_FLAG_LZ4)
        return FATBIN_LZ4;
    return header->compressed_size ? FATBIN_UNKNOWN_COMPRESSION : FATBIN_PLAIN;
}

static const char *variant_of(const struct fatbin_entry_header *header)
{
    if (header->flags & FATBIN_FLAG_ARCH_SPECIFIC)
        return "a";
    return header->flags & FATBIN_FLAG_FAMILY_SPECIFIC ? "f" : "";
}

/* `options_offset` points at an offset and a length, which give the options' text. All of that must
 * lie in the header. */
static struct slice options_of(const char *start, const struct fatbin_entry_header *header)
{
    uint32_t place[2] = {0, 0};
    if (header->options_offset &&
        range_fits(header->options_offset, sizeof place, header->header_size))
        memcpy(place, start + header->options_offset, sizeof place);
    return range_fits(place[0], place[1], header->header_size)
               ? (struct slice){start + place[0], place[1]}
               : (struct slice){0};
}

/* Reads the entry at `offset`. Returns what is wrong with it, or NULL. */
static const char *read_entry(const struct fatbin *fatbin, size_t offset,
                              struct fatbin_entry *entry)
{
    const char *start = fatbin->data + offset;
    size_t left = fatbin->size - offset;
    struct fatbin_entry_header header;
    if (left < sizeof header)
        return "its header is cut short";
    memcpy(&header, start, sizeof header);
    if (header.header_size < sizeof header || header.header_size > left)
        return "its header has an impossible size";
    if (header.payload_size > left - header.header_size)
        return "it runs past the end of the fatbin";
    if (header.compressed_size > header.payload_size)
        return "its compressed size exceeds its payload";
    if ((uint64_t)header.source_offset + header.source_length > header.header_size)
        return "its source name lies outside its header";

    enum fatbin_compression compression = compression_of(&header);
    bool plain = compression == FATBIN_PLAIN;
    *entry = (struct fatbin_entry){
        .kind = header.kind,
        .arch = header.arch,
        .variant = variant_of(&header),
        .source = {start + header.source_offset, header.source_length},
        .options = options_of(start, &header),
        .payload = {start + header.header_size,
                    plain ? header.payload_size : header.compressed_size},
        .compression = compression,
        .uncompressed_size = plain ? header.payload_size : header.uncompressed_size,
        .offset = offset,
        .end = offset + header.header_size + header.payload_size,
    };
    return NULL;
}

bool fatbin_open(struct fatbin *fatbin, const void *data, size_t available, struct diag *diag)
{
    struct fatbin_header header;
    if (available < sizeof header)
        return diag_fail(diag, "header at byte 0: only %zu bytes are there", available);
    memcpy(&header, data, sizeof header);
    if (header.magic != FATBIN_MAGIC)
        return diag_fail(diag, "header at byte 0: wrong magic number 0x%08" PRIx32, header.magic);
    if (header.version != 1)
        return diag_fail(diag, "header at byte 0: unknown version %u", header.version);
    if (header.header_size < sizeof header || header.header_size > available ||
        header.entries_size > available - header.header_size)
        return diag_fail(diag, "header at byte 0: its sizes do not fit in %zu bytes", available);

    *fatbin = (struct fatbin){data, header.header_size, header.header_size + header.entries_size};
    struct fatbin_entry entry;
    for (size_t offset = fatbin->first_entry; offset < fatbin->size; offset = entry.end) {
        const char *damage = read_entry(fatbin, offset, &entry);
        if (damage)
            return diag_fail(diag, "entry at byte %zu: %s", offset, damage);
    }
    return true;
}

bool fatbin_next(const struct fatbin *fatbin, struct fatbin_entry *entry)
{
    size_t offset = entry->end ? entry->end : fatbin->first_entry;
    return offset < fatbin->size && !read_entry(fatbin, offset, entry);
}

unsigned fatbin_lowest_ptx(const struct fatbin *fatbin)
{
    struct fatbin_entry lowest;
    return fatbin_choose_ptx(fatbin, 0, &lowest) ? lowest.arch : 0;
}

bool fatbin_runs_on(const struct fatbin_entry *entry, unsigned capability)
{
    bool is_for_family = entry->kind == FATBIN_CUBIN && !entry->variant[0];
    switch (is_for_family ? 'f' : entry->variant[0]) {
    case 'a': return entry->arch == capability;
    case 'f': return entry->arch <= capability && entry->arch / 10 == capability / 10;
    default: return entry->arch <= capability;
    }
}

/* Positive for PTX that the GPU can run, the newest and most specific highest. Negative for the
 * rest, the oldest and most generic highest. */
static int64_t preference(const struct fatbin_entry *entry, unsigned capability)
{
    int64_t demands = 2 * (int64_t)entry->arch + (entry->variant[0] != '\0') + 1;
    return fatbin_runs_on(entry, capability) ? demands : -demands;
}

bool fatbin_choose_ptx(const struct fatbin *fatbin, unsigned capability,
                       struct fatbin_entry *chosen)
{
    bool found = false;
    for (struct fatbin_entry entry = {0}; fatbin_next(fatbin, &entry);) {
        if (entry.kind != FATBIN_PTX)
            continue;
        if (!found || preference(&entry, capability) > preference(chosen, capability))
            *chosen = entry;
        found = true;
    }
    return found;
}

/* Fills `text` with exactly the uncompressed size. Returns what went wrong, or NULL. */
static const char *decompress(const struct fatbin_entry *entry, char *text)
{
    struct slice input = entry->payload;
    size_t size = entry->uncompressed_size;
    switch (entry->compression) {
    case FATBIN_PLAIN: memcpy(text, input.start, size); return NULL;
    case FATBIN_LZ4:
        if (input.length > LZ4_MAX_INPUT_SIZE ||
            LZ4_decompress_safe(input.start, text, (int)input.length, (int)size) != (int)size)
            return "its LZ4 data is corrupt";
        return NULL;
    case FATBIN_ZSTD:
        if (ZSTD_decompress(text, size, input.start, input.length) != size)
            return "its zstd data is corrupt";
        return NULL;
    default: return "it is compressed in an unknown way";
    }
}

char *fatbin_read_ptx(const struct fatbin_entry *entry, struct diag *diag)
{
    if (entry->uncompressed_size > FATBIN_MAX_PTX_BYTES) {
        diag_fail(diag, "entry at byte %zu: %" PRIu64 " bytes of PTX exceed the limit of %d MiB",
                  entry->offset, entry->uncompressed_size, FATBIN_MAX_PTX_BYTES >> 20);
        return NULL;
    }
    char *text = malloc(entry->uncompressed_size + 1);
    const char *problem = text ? decompress(entry, text) : "there is no memory for its PTX";
    if (problem) {
        diag_fail(diag, "entry at byte %zu: %s", entry->offset, problem);
        free(text);
        return NULL;
    }
    text[entry->uncompressed_size] = '\0';
    return text;
}

static const char *prefix_of(enum fatbin_kind kind)
{
    switch (kind) {
    case FATBIN_PTX: return "compute";
    case FATBIN_CUBIN: return "sm";
    case FATBIN_LTO_IR: return "lto";
    default: return "unknown";
    }
}

void fatbin_describe(const struct fatbin *fatbin, char *text, size_t capacity)
{
    snprintf(text, capacity, "nothing");
    size_t length = 0;
    for (struct fatbin_entry entry = {0}; length < capacity && fatbin_next(fatbin, &entry);)
        length +=
            (size_t)snprintf(text + length, capacity - length, "%s%s_%u%s", length ? ", " : "",
                             prefix_of(entry.kind), entry.arch, entry.variant);
}
