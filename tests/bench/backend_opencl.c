/* The benchmark's OpenCL backend, which runs the kernels of kernels.cl. It uses the first platform,
 * so the caller picks one with OCL_ICD_VENDORS. */
#include "bench.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#define MUST(call) must(call, #call)

static const struct workload *loaded;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;
static cl_mem buffers[MAX_BUFFERS];

static void must(cl_int error, const char *what)
{
    if (error != CL_SUCCESS)
        errx(EXIT_FAILURE, "%s: OpenCL error %d", what, error);
}

static void build_program(void)
{
    cl_platform_id platform;
    cl_device_id device;
    cl_int error;
    MUST(clGetPlatformIDs(1, &platform, NULL));
    MUST(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    must(error, "clCreateContext");
    queue = clCreateCommandQueue(context, device, 0, &error);
    must(error, "clCreateCommandQueue");

    const char *source = "#include \"" KERNEL_SOURCE "\"\n";
    program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
    must(error, "clCreateProgramWithSource");
    if (clBuildProgram(program, 1, &device, "", NULL, NULL) != CL_SUCCESS) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        errx(EXIT_FAILURE, "%s does not compile:\n%s", KERNEL_SOURCE, log);
    }
}

void backend_load(const struct workload *workload)
{
    if (loaded)
        MUST(clReleaseKernel(kernel));
    else
        build_program();
    loaded = workload;

    cl_int error;
    kernel = clCreateKernel(program, workload->name, &error);
    must(error, "clCreateKernel");

    int count = 0;
    for (; workload->buffers[count].words; count++) {
        if (buffers[count])
            MUST(clReleaseMemObject(buffers[count]));
        size_t bytes = workload->buffers[count].words * 4;
        buffers[count] = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &error);
        must(error, "clCreateBuffer");
        MUST(clSetKernelArg(kernel, count, sizeof(cl_mem), &buffers[count]));
    }
    for (const int *size = workload->sizes; *size; size++)
        MUST(clSetKernelArg(kernel, count++, sizeof *size, size));
}

void backend_write(int buffer, const void *data, size_t bytes)
{
    MUST(clEnqueueWriteBuffer(queue, buffers[buffer], CL_TRUE, 0, bytes, data, 0, NULL, NULL));
}

void backend_read(int buffer, void *data, size_t bytes)
{
    MUST(clEnqueueReadBuffer(queue, buffers[buffer], CL_TRUE, 0, bytes, data, 0, NULL, NULL));
}

void backend_run(void)
{
    size_t local[] = {loaded->block[0], loaded->block[1]};
    size_t global[] = {loaded->grid[0] * local[0], loaded->grid[1] * local[1]};
    cl_uint dimensions = global[1] > 1 ? 2 : 1;
    MUST(clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, global, local, 0, NULL, NULL));
    MUST(clFinish(queue));
}
