/* Gets a kernel's compiled code from the disk cache or from the compiler, and maps it. Also
 * estimates what compiling would cost. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/build_id.h"
#include "base/clock.h"
#include "base/demangle.h"
#include "base/file.h"
#include "base/text.h"
#include "base/threads/cpus.h"
#include "engine/jit/cache.h"
#include "engine/jit/compiler_process.h"
#include "engine/jit/native.h"

bool native_is_possible(struct diag *diag)
{
    static _Atomic bool is_installed;
    if (usable_simd() == SIMD_PORTABLE)
        return diag_fail(diag, "compiled code needs " SIMD_JIT_REQUIREMENT);
    if (!is_installed && access(compiler_path(), X_OK) != 0)
        return diag_fail(diag, "the compiler is not installed (%s: %m)", compiler_path());
    is_installed = true;
    return true;
}

static struct cache_key key_of(const struct ir_kernel *kernel,
                               const struct specialisation *specialisation)
{
    char *text;
    FILE *out = text_open(&text);
    build_id_write(compiler_path(), out);
    fprintf(out, " simd %d, %u ", usable_simd(), kernel->dynamic_shared_offset);
    fwrite(specialisation, sizeof *specialisation, 1, out);
    ir_print(out, kernel);
    size_t size = (size_t)ftell(out);
    fclose(out);
    struct cache_key key = cache_key_of(text, size);
    free(text);
    return key;
}

/* Names the code in the map file that perf reads. perf reads it after the process has ended, so the
 * file is left behind, and is therefore written only on request or under perf. */
static void write_perf_map(const struct native_code *native)
{
    SCOPED_TEXT path = text_format("/tmp/perf-%d.map", getpid());
    SCOPED_TEXT name = demangle(native->plan->fn->name);
    SCOPED_TEXT line = text_format("%zx %zx %s\n", (size_t)native->run, native->code_bytes, name);
    SCOPED_FD map =
        open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (map >= 0)
        write_all(map, line, strlen(line));
}

void native_free(struct native_code *native)
{
    if (native->run)
        munmap((void *)native->run, native->code_bytes);
    plan_free(native->plan);
    arena_free(&native->arena);
    free(native);
}

/* The figures are nanoseconds, fitted to CUB's kernels and NVIDIA's samples on a 2 GHz core, and
 * are within a factor of two for most. An access at a computed address is expensive, since it has
 * code for several address patterns. */
static uint64_t cost_of(const struct jit_plan *plan)
{
    enum { FIXED = 15000000, PER_INSTRUCTION = 250000 };
    enum { PER_INDIRECT_ACCESS = 3000000, PER_COMPUTED_ACCESS = 8000000 };
    uint64_t cost = FIXED + (uint64_t)plan->insn_count * PER_INSTRUCTION;
    EACH_INSN (insn, plan->fn)
        if (ir_has(insn, OP_MEMORY) && plan_form(plan, insn->src[0])->varying)
            cost += plan->values[insn->src[0]].comes_from_memory ? PER_INDIRECT_ACCESS
                                                                 : PER_COMPUTED_ACCESS;
    return cost;
}

/* LLVM's code generator never finishes on a few kernels, so it gets a generous multiple of the time
 * that it should need. That is processor time, which a busy host does not use up. */
static bool compile(const struct jit_plan *plan, struct object_code *object, struct diag *diag)
{
    enum { LEAST_SECONDS = 2, COST_MULTIPLE = 20 };
    struct compile_request request = {
        .specialisation = plan->specialisation,
        .simd = usable_simd(),
        .dumps = options()->dump_ir,
        .seconds = (uint32_t)(LEAST_SECONDS + COST_MULTIPLE * cost_of(plan) / SECOND),
    };
    return compiler_run(&request, plan->kernel, object, diag);
}

static bool map_code(struct native_code *native, const struct object_code *object,
                     struct diag *diag)
{
    char *pages =
        mmap(NULL, object->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return diag_fail(diag, "the host has no memory for its code");
    native->run = (compiled_block *)memcpy(pages, object->bytes, object->size);
    native->code_bytes = object->size;
    __builtin___clear_cache(pages, pages + object->size);
    return mprotect(pages, object->size, PROT_READ | PROT_EXEC) == 0 ||
           diag_fail(diag, "the host does not let new code run (%m)");
}

/* Compiles and maps the code. `object` holds what the cache had, or is empty. */
static bool build(struct native_code *native, struct cache_key key, struct object_code *object,
                  struct diag *diag)
{
    if (!object->bytes) {
        if (!compile(native->plan, object, diag))
            return false;
        cache_write(cache_of_user(), key, object);
    }
    if (!map_code(native, object, diag))
        return false;
    native_make_steps(native);
    if (options()->perf_map || getenv("PERF_BUILDID_DIR")) /* perf sets this for its children */
        write_perf_map(native);
    return true;
}

/* The mark is an entry of its own, beside the one that the code will have. */
static struct cache_key key_of_mark(struct cache_key key)
{
    return (struct cache_key){key.low, ~key.high};
}

void native_mark_hot(const struct ir_kernel *kernel, struct specialisation specialisation)
{
    cache_write(cache_of_user(), key_of_mark(key_of(kernel, &specialisation)),
                &(struct object_code){"", 1});
}

static bool is_marked_hot(struct cache_key key)
{
    struct object_code mark = {0};
    bool is_marked = cache_read(cache_of_user(), key_of_mark(key), &mark);
    free(mark.bytes);
    return is_marked;
}

struct native_code *native_get(const struct ir_kernel *kernel, struct specialisation specialisation,
                               bool may_compile, struct diag *declined)
{
    struct cache_key key = key_of(kernel, &specialisation);
    struct object_code object = {0};
    declined->text[0] = 0;
    if (!cache_read(cache_of_user(), key, &object) && !may_compile && !is_marked_hot(key))
        return NULL;

    struct native_code *native = xcalloc(1, sizeof *native);
    bool ok = native_is_possible(declined) &&
              (native->plan = plan_create(kernel, specialisation, declined)) &&
              build(native, key, &object, declined);
    free(object.bytes);
    if (ok)
        return native;
    native_free(native);
    return NULL;
}

uint64_t native_expected_cost(const struct ir_kernel *kernel, struct specialisation specialisation,
                              struct diag *declined)
{
    struct jit_plan *plan = plan_create(kernel, specialisation, declined);
    uint64_t cost = plan ? cost_of(plan) : 0;
    plan_free(plan);
    return cost;
}
