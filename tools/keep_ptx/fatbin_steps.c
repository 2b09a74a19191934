/* Runs fatbinary with a PTX entry for each entry of machine code or LTO IR, as if nvcc had been
 * given code=compute_XY too. A fatbin that has its PTX anyway comes out as it always does. */
#include <unistd.h>

#include "base/text.h"
#include "tools/keep_ptx/keep_ptx.h"

/* cicc's PTX waits for fatbinary under the name of the LTO IR with this added. */
#define LTO_PTX_SUFFIX ".accel.ptx"

/* For code=lto_XY alone, cicc writes no PTX. Only the temporary files of nvcc go to fatbinary. */
int run_cicc(struct step *step)
{
    size_t flag = 0, output = 0;
    for (size_t i = 1; i + 1 < step->arguments.count; i++) {
        if (strcmp(step->arguments.items[i], "-lto") == 0)
            flag = i;
        if (strcmp(step->arguments.items[i], "-o") == 0)
            output = i + 1;
    }
    if (flag && output && starts_with(basename(step->arguments.items[output]), "tmpxft_")) {
        const char *lto_ir = step->arguments.items[output];
        step->arguments.items[output] = text_format("%s" LTO_PTX_SUFFIX, lto_ir);
        memmove(step->arguments.items + flag, step->arguments.items + flag + 1,
                (--step->arguments.count - flag) * sizeof(char *));
        VEC_PUSH(&step->arguments, "-olto");
        VEC_PUSH(&step->arguments, lto_ir);
    }
    return step_run(step);
}

/* The file of an argument such as --image3=kind=elf,sm=80,file=PATH, if it is of this kind. */
static const char *image_file(const char *argument, const char *kind)
{
    SCOPED_TEXT start = text_format("--image3=kind=%s,", kind);
    const char *file = starts_with(argument, start) ? strstr(argument, ",file=") : NULL;
    return file ? file + strlen(",file=") : NULL;
}

static void add_ptx_image(struct step *step, const char *ptx)
{
    struct slice target = ptx_target(ptx);
    char *start = text_format("--image3=kind=ptx,sm=%.*s,", SLICE_ARG(target));
    VEC_EACH (argument, &step->arguments)
        if (starts_with(*argument, start))
            return;
    if (target.length)
        VEC_PUSH(&step->arguments, text_format("%sfile=%s", start, file_in_memory(slice_of(ptx))));
}

int run_fatbinary(struct step *step)
{
    for (size_t i = 1, count = step->arguments.count; i < count; i++) {
        const char *argument = step->arguments.items[i], *file;
        ptx_list units = {0};
        if ((file = image_file(argument, "nvvm"))) {
            const char *path = text_format("%s" LTO_PTX_SUFFIX, file);
            struct slice ptx = file_contents(path);
            if (ptx.length) {
                SCOPED_TEXT text = text_format("%.*s", SLICE_ARG(ptx));
                add_ptx_image(step, text);
                unlink(path);
            }
        } else if ((file = image_file(argument, "elf"))) {
            /* An entry holds one unit, so the PTX of several stays in their linked cubin. */
            struct slice cubin = file_contents(file), plain = cubin_without_ptx(cubin);
            if (plain.length && ptx_extract(cubin, 0, &units, &(struct diag){0}) &&
                units.count == 1) {
                step->arguments.items[i] =
                    text_format("%.*s%s", (int)(file - argument), argument, file_in_memory(plain));
                add_ptx_image(step, units.items[0]);
            }
        }
    }
    return step_run(step);
}
