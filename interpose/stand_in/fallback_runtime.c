/* The fallback of the stand-in for libcudart, used while unpatched if the real library is not
 * installed. It answers as the runtime would on a machine with no driver. */
#include "base/macros.h"
#include "interpose/stand_in/fallback.h"

enum { ERROR_INSUFFICIENT_DRIVER = 35 };

static int fail(void)
{
    return ERROR_INSUFFICIENT_DRIVER;
}

static int count_no_devices(int *count)
{
    if (count)
        *count = 0;
    return fail();
}

static int use_function_as_kernel(const void **kernel, const void *function)
{
    *kernel = function;
    return fail();
}

static const void *use_wrapper_as_handle(const void *wrapper)
{
    return wrapper;
}

static const char *name_error(int error)
{
    return error ? "cudaErrorInsufficientDriver" : "cudaSuccess";
}

static const char *describe_error(int error)
{
    return error ? "accel-run is unpatched, and " SONAME " is not installed" : "no error";
}

struct channel_format {
    int x, y, z, w, kind;
};

static struct channel_format describe_channel(int x, int y, int z, int w, int kind)
{
    return (struct channel_format){x, y, z, w, kind};
}

void *fallback_for_missing_library(const char *name)
{
    static const struct {
        const char *name;
        void *function;
    } answers[] = {
        {"__cudaGetKernel", use_function_as_kernel},
        {"__cudaRegisterFatBinary", use_wrapper_as_handle},
        {"cudaCreateChannelDesc", describe_channel},
        {"cudaGetDeviceCount", count_no_devices},
        {"cudaGetErrorName", name_error},
        {"cudaGetErrorString", describe_error},
    };
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        if (strcmp(answers[i].name, name) == 0)
            return answers[i].function;
    return fail;
}
