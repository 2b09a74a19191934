/* accel-run's nvidia-smi: the options, output formats and exit statuses that scripts rely on, with
 * the values read through NVML. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/vec.h"
#include "tools/nvidia_smi/query_fields.h"

enum { EXIT_BAD_ARGUMENT = 2, EXIT_NOT_FOUND = 6, EXIT_NO_DRIVER = 9 };

static const char usage[] =
    "usage: nvidia-smi [-i GPU,...] [-L | --query-gpu=FIELD,... "
    "--format=csv[,noheader][,nounits]]\n"
    "       nvidia-smi --help-query-gpu | --version | --help\n"
    "\n"
    "This is accel-run's nvidia-smi. A GPU is an index, a UUID or a PCI bus id.\n";

struct request {
    enum { SHOW_TABLE, SHOW_LIST, SHOW_QUERY, SHOW_VERSION } action;
    char *gpu_names; /* NULL for all */
    VEC(nvmlDevice_t) gpus;
    VEC(const struct smi_field *) fields;
    bool csv, no_header, no_units;
};

#define FAIL(status, ...) \
    (fprintf(stderr, "nvidia-smi: " __VA_ARGS__), fputc('\n', stderr), exit(status))
#define EACH_WORD(word, list) for (char *word = strtok(list, ", "); word; word = strtok(NULL, ", "))

static void read_fields(struct request *request, char *list)
{
    request->action = SHOW_QUERY;
    EACH_WORD (name, list)
        if (!*VEC_PUSH(&request->fields, smi_field_named(name)))
            FAIL(EXIT_BAD_ARGUMENT, "no field is named %s; --help-query-gpu lists them", name);
}

static void read_format(struct request *request, char *list)
{
    EACH_WORD (word, list) {
        if (strcmp(word, "csv") == 0)
            request->csv = true;
        else if (strcmp(word, "noheader") == 0)
            request->no_header = true;
        else if (strcmp(word, "nounits") == 0)
            request->no_units = true;
        else
            FAIL(EXIT_BAD_ARGUMENT, "the format may have csv, noheader and nounits, but not %s",
                 word);
    }
}

static void list_fields(void)
{
    for (const struct smi_field *field = smi_fields; field->name; field++)
        printf(field->alias ? "\"%s\" or \"%s\"\n" : "\"%s\"\n", field->name, field->alias);
}

static void read_arguments(struct request *request, int argc, char **argv)
{
    static const struct option options[] = {
        {"id", required_argument, NULL, 'i'},
        {"list-gpus", no_argument, NULL, 'L'},
        {"query-gpu", required_argument, NULL, 'Q'},
        {"format", required_argument, NULL, 'F'},
        {"help-query-gpu", no_argument, NULL, 'H'},
        {"version", no_argument, NULL, 'V'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "i:Lh", options, NULL)) != -1;) {
        switch (option) {
        case 'i': request->gpu_names = optarg; break;
        case 'L': request->action = SHOW_LIST; break;
        case 'Q': read_fields(request, optarg); break;
        case 'F': read_format(request, optarg); break;
        case 'V': request->action = SHOW_VERSION; break;
        case 'H': list_fields(); exit(EXIT_SUCCESS);
        case 'h': fputs(usage, stdout); exit(EXIT_SUCCESS);
        default: fputs(usage, stderr); exit(EXIT_BAD_ARGUMENT);
        }
    }
    if (optind < argc)
        FAIL(EXIT_BAD_ARGUMENT, "accel-run's version has no command %s", argv[optind]);
    if (request->action == SHOW_QUERY && (!request->csv || !request->fields.count))
        FAIL(EXIT_BAD_ARGUMENT, "--query-gpu needs a field and --format=csv");
}

static nvmlReturn_t find_gpu(const char *name, nvmlDevice_t *gpu)
{
    if (strchr(name, ':'))
        return nvmlDeviceGetHandleByPciBusId(name, gpu);
    char *end;
    unsigned long index = strtoul(name, &end, 10);
    return *end || index > UINT32_MAX ? nvmlDeviceGetHandleByUUID(name, gpu)
                                      : nvmlDeviceGetHandleByIndex((unsigned)index, gpu);
}

static void choose_gpus(struct request *request)
{
    nvmlDevice_t gpu;
    if (!request->gpu_names) {
        for (unsigned index = 0; nvmlDeviceGetHandleByIndex(index, &gpu) == NVML_SUCCESS; index++)
            VEC_PUSH(&request->gpus, gpu);
        return;
    }
    EACH_WORD (name, request->gpu_names) {
        if (find_gpu(name, &gpu) != NVML_SUCCESS)
            FAIL(EXIT_NOT_FOUND, "there is no GPU %s", name);
        VEC_PUSH(&request->gpus, gpu);
    }
}

static struct smi_value value_of(nvmlDevice_t gpu, const char *name)
{
    struct smi_value value;
    return smi_field_named(name)->read(gpu, &value) ? value : (struct smi_value){"N/A"};
}

#define TEXT(gpu, name) (value_of(gpu, name).text)

static struct smi_value cuda_version(void)
{
    int version = 0;
    struct smi_value value;
    nvmlSystemGetCudaDriverVersion(&version);
    snprintf(value.text, sizeof value.text, "%d.%d", NVML_CUDA_DRIVER_VERSION_MAJOR(version),
             NVML_CUDA_DRIVER_VERSION_MINOR(version));
    return value;
}

static void show_version(void)
{
    struct smi_value driver = value_of(NULL, "driver_version");
    printf("NVIDIA-SMI version  : %s\n", driver.text);
    printf("DRIVER version      : %s\n", driver.text);
    printf("CUDA Version        : %s\n", cuda_version().text);
}

static void show_table(const struct request *request)
{
    static const char rule[] =
        "+-------------------------------+------------------+-----------------------+----------+";
    struct smi_value driver = value_of(NULL, "driver_version");
    puts(rule);
    printf("| NVIDIA-SMI %-18s Driver Version: %-16s CUDA Version: %-6s |\n", driver.text,
           driver.text, cuda_version().text);
    puts(rule);
    printf("| GPU  %-24s | %-16s | %21s | GPU-Util |\n", "Name", "Bus-Id", "Memory-Usage");
    puts(rule);
    VEC_EACH (gpu, &request->gpus)
        printf("| %3s  %-24.24s | %-16s | %5sMiB / %7sMiB | %7s%% |\n", TEXT(*gpu, "index"),
               TEXT(*gpu, "name"), TEXT(*gpu, "pci.bus_id"), TEXT(*gpu, "memory.used"),
               TEXT(*gpu, "memory.total"), TEXT(*gpu, "utilization.gpu"));
    puts(rule);
}

static void show_list(const struct request *request)
{
    VEC_EACH (gpu, &request->gpus)
        printf("GPU %s: %s (UUID: %s)\n", TEXT(*gpu, "index"), TEXT(*gpu, "name"),
               TEXT(*gpu, "uuid"));
}

/* Prints one GPU's row, or the header row if `gpu` is NULL. */
static void show_row(const struct request *request, const nvmlDevice_t *gpu)
{
    for (size_t i = 0; i < request->fields.count; i++) {
        const struct smi_field *field = request->fields.items[i];
        struct smi_value value;
        fputs(i ? ", " : "", stdout);
        if (!gpu)
            printf(field->unit ? "%s [%s]" : "%s", field->name, field->unit);
        else if (field->read(*gpu, &value))
            printf(field->unit && !request->no_units ? "%s %s" : "%s", value.text, field->unit);
        else
            fputs("[N/A]", stdout);
    }
    putchar('\n');
}

static void show_query(const struct request *request)
{
    if (!request->no_header)
        show_row(request, NULL);
    VEC_EACH (gpu, &request->gpus)
        show_row(request, gpu);
}

int main(int argc, char **argv)
{
    static struct request request;
    read_arguments(&request, argc, argv);
    if (nvmlInit() != NVML_SUCCESS)
        FAIL(EXIT_NO_DRIVER, "there is no driver, real or emulated");
    choose_gpus(&request);
    switch (request.action) {
    case SHOW_TABLE: show_table(&request); break;
    case SHOW_LIST: show_list(&request); break;
    case SHOW_QUERY: show_query(&request); break;
    case SHOW_VERSION: show_version(); break;
    }
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
