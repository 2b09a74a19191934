/* Assembles fatbins in memory, for tests. */
#pragma once

#include <lz4.h>
#include <string.h>
#include <zstd.h>

#include "engine/fatbin/fatbin.h"
#include "engine/fatbin/format.h"

struct built_fatbin {
    struct fatbin_header header;
    char entries[8192];
};

#define EMPTY_FATBIN \
    ((struct built_fatbin){.header = {FATBIN_MAGIC, 1, sizeof(struct fatbin_header)}})

static inline size_t built_size(const struct built_fatbin *fatbin)
{
    return sizeof fatbin->header + fatbin->header.entries_size;
}

/* Compresses the text as the flags say. Gives the entry's header, for the test to spoil. */
static inline struct fatbin_entry_header *add_entry(struct built_fatbin *fatbin,
                                                    enum fatbin_kind kind, unsigned arch,
                                                    uint64_t flags, const char *text)
{
    struct fatbin_entry_header *header = (void *)(fatbin->entries + fatbin->header.entries_size);
    char *payload = (char *)(header + 1);
    size_t room = (size_t)(fatbin->entries + sizeof fatbin->entries - payload);
    size_t size = strlen(text) + 1, compressed = 0;
    if (flags & FATBIN_FLAG_ZSTD)
        compressed = ZSTD_compress(payload, room, text, size, 1);
    else if (flags & FATBIN_FLAG_LZ4)
        compressed = (size_t)LZ4_compress_default(text, payload, (int)size, (int)room);
    else
        memcpy(payload, text, size);

    *header = (struct fatbin_entry_header){
        .kind = kind,
        .header_size = sizeof *header,
        .payload_size = align_up(compressed ? compressed : size, 8),
        .compressed_size = compressed,
        .arch = arch,
        .flags = flags,
        .uncompressed_size = compressed ? size : 0,
    };
    fatbin->header.entries_size += sizeof *header + header->payload_size;
    return header;
}
