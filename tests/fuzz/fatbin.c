/* A fuzz target for the readers of device code in any container: fatbins, cubins, objects and
 * archives. */
#include "engine/fatbin/fatbin.h"

#include "engine/fatbin/cubin.h"
#include "tests/fuzz/fuzz.h"

static void read_entries(const uint8_t *data, size_t size)
{
    struct diag diag;
    struct fatbin fatbin;
    if (!fatbin_open(&fatbin, data, size, &diag))
        return;
    char description[40];
    fatbin_describe(&fatbin, description, sizeof description);
    for (struct fatbin_entry entry = {0}; fatbin_next(&fatbin, &entry);) {
        touch(entry.source.start, entry.source.length);
        touch(entry.payload.start, entry.payload.length);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_entries(data, size);
    struct diag diag;
    struct slice code = {(const char *)data, size};
    ptx_list units = {0}, again = {0};
    if (ptx_extract(code, 80, &units, &diag)) {
        struct slice cubin = cubin_with_ptx(code, &units);
        ptx_extract(cubin, 80, &again, &diag);
        free((void *)cubin.start);
    }
    ptx_list_free(&units);
    ptx_list_free(&again);
    return 0;
}
