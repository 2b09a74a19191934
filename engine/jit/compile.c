/* Gets a kernel's compiled code from the disk cache or from LLVM, loading libaccel-jit.so when it
 * is first needed. Also estimates what compiling would cost. */
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>

#include "base/build_id.h"
#include "base/demangle.h"
#include "base/file.h"
#include "base/text.h"
#include "base/threads/cpus.h"
#include "engine/jit/cache.h"
#include "engine/jit/native.h"

static const struct jit_compiler *_Atomic compiler;
static struct native_code *_Atomic discarded;

/* libaccel-jit.so is beside the library that holds this code, unless ACCEL_COMPILER says
 * otherwise. */
static char *find_jit_library(void)
{
    Dl_info us;
    if (options()->compiler)
        return xstrdup(options()->compiler);
    const char *slash = dladdr((void *)find_jit_library, &us) ? strrchr(us.dli_fname, '/') : NULL;
    return text_format("%.*s" JIT_LIBRARY, slash ? (int)(slash + 1 - us.dli_fname) : 0,
                       slash ? us.dli_fname : "");
}

/* The path is remembered, because finding it takes the dynamic loader's lock. */
static const char *jit_library_path(void)
{
    static char *_Atomic path;
    char *found = path ? NULL : find_jit_library();
    if (found && !atomic_compare_exchange_strong(&path, &(char *){NULL}, found))
        free(found);
    return path;
}

bool native_is_possible(struct diag *diag)
{
    if (usable_simd() == SIMD_PORTABLE)
        return diag_fail(diag, "compiled code needs " SIMD_JIT_REQUIREMENT);
    if (compiler)
        return true;
    void *module = dlopen(jit_library_path(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    const struct jit_compiler *found = module ? dlsym(module, JIT_SYMBOL) : NULL;
    if (!found)
        return diag_fail(diag, "the compiler is not installed (%s)", dlerror());
    if (!found->start(diag))
        return false;
    compiler = found;
    return true;
}

/* Computes the cache key. libaccel-jit.so is identified by reading its build ID, so that a miss
 * need not load it. */
static struct cache_key key_of(const struct ir_kernel *kernel,
                               const struct specialisation *specialisation)
{
    char *text;
    FILE *out = text_open(&text);
    build_id_write(jit_library_path(), out);
    fprintf(out, " simd %d, %u ", usable_simd(), kernel->dynamic_shared_offset);
    fwrite(specialisation, sizeof *specialisation, 1, out);
    ir_print(out, kernel);
    size_t size = (size_t)ftell(out);
    fclose(out);
    struct cache_key key = cache_key_of(text, size);
    free(text);
    return key;
}

static uint64_t code_size(const struct object_code *object)
{
    const Elf64_Ehdr *header = object->bytes;
    const Elf64_Shdr *sections =
        (const Elf64_Shdr *)((const char *)object->bytes + header->e_shoff);
    uint64_t size = 0;
    for (unsigned i = 0; i < header->e_shnum; i++)
        size += sections[i].sh_flags & SHF_EXECINSTR ? sections[i].sh_size : 0;
    return size;
}

/* Names the code in the map file that perf reads. perf reads it after the process has ended, so the
 * file is left behind, and is therefore written only on request or under perf. */
static void write_perf_map(const struct native_code *native, const struct object_code *object)
{
    SCOPED_TEXT path = text_format("/tmp/perf-%d.map", getpid());
    SCOPED_TEXT name = demangle(native->plan->fn->name);
    SCOPED_TEXT line =
        text_format("%zx %zx %s\n", (size_t)native->code.run, (size_t)code_size(object), name);
    SCOPED_FD map =
        open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
    if (map >= 0)
        write_all(map, line, strlen(line));
}

static void destroy(struct native_code *native)
{
    plan_free(native->plan);
    arena_free(&native->arena);
    free(native);
}

void native_discard(struct native_code *native)
{
    native->next = discarded;
    while (!atomic_compare_exchange_weak(&discarded, &native->next, native))
        ;
}

static void unload_discarded(void)
{
    for (struct native_code *native = atomic_exchange(&discarded, NULL), *next; native;
         native = next) {
        next = native->next;
        compiler->unload(&native->code);
        destroy(native);
    }
}

/* Compiles and loads the code. `object` holds what the cache had, or is empty. */
static bool build(struct native_code *native, struct cache_key key, struct object_code *object,
                  struct diag *diag)
{
    if (!object->bytes) {
        if (!compiler->compile(native->plan, usable_simd(), options()->dump_ir, object, diag))
            return false;
        cache_write(cache_of_user(), key, object);
    }
    if (!compiler->load(object, &native->code, diag))
        return false;
    native_make_steps(native);
    if (options()->perf_map || getenv("PERF_BUILDID_DIR")) /* perf sets this for its children */
        write_perf_map(native, object);
    return true;
}

struct native_code *native_get(const struct ir_kernel *kernel, struct specialisation specialisation,
                               bool may_compile, struct diag *declined)
{
    struct cache_key key = key_of(kernel, &specialisation);
    struct object_code object = {0};
    declined->text[0] = 0;
    if (!cache_read(cache_of_user(), key, &object) && !may_compile)
        return NULL;

    struct native_code *native = xcalloc(1, sizeof *native);
    bool ok = native_is_possible(declined) &&
              (native->plan = plan_create(kernel, specialisation, declined));
    if (ok) {
        unload_discarded();
        ok = build(native, key, &object, declined);
    }
    free(object.bytes);
    if (ok)
        return native;
    destroy(native);
    return NULL;
}

/* The figures are nanoseconds, fitted to CUB's kernels and NVIDIA's samples on a 2 GHz core, and
 * are within a factor of two for most. An access at a computed address is expensive, since it has
 * code for several address patterns. */
uint64_t native_expected_cost(const struct ir_kernel *kernel, struct specialisation specialisation,
                              struct diag *declined)
{
    enum { FIXED = 15000000, PER_INSTRUCTION = 250000 };
    enum { PER_INDIRECT_ACCESS = 3000000, PER_COMPUTED_ACCESS = 8000000 };
    struct jit_plan *plan = plan_create(kernel, specialisation, declined);
    if (!plan)
        return 0;
    uint64_t cost = FIXED + (uint64_t)plan->insn_count * PER_INSTRUCTION;
    EACH_INSN (insn, plan->fn)
        if (ir_has(insn, OP_MEMORY) && plan_form(plan, insn->src[0])->varying)
            cost += plan->values[insn->src[0]].comes_from_memory ? PER_INDIRECT_ACCESS
                                                                 : PER_COMPUTED_ACCESS;
    plan_free(plan);
    return cost;
}
