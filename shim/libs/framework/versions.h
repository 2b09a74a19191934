/* Helps the library faces report versions. Under its soname of CUDA 12, a library reports the
 * version that came with CUDA 12.9. Under the other it reports that of the headers it was built
 * with. */
#pragma once

enum { CUDA_12_CUDART_VERSION = 12090 };

/* The major version, minor version or patch level, as libraryPropertyType numbers them, of a
 * version in which one major version counts for `major_unit`. */
static inline int version_part(int version, int major_unit, unsigned part)
{
    const int parts[] = {version / major_unit, version % major_unit / 100, version % 100};
    return parts[part];
}
