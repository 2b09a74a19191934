/* Writes jumps over the functions of a static run-time compiler. The wrappers reach the originals
 * through trampolines, which hold the instructions that the jumps replace. */
#include "interpose/static_compilers.h"

#include <sys/mman.h>

#include "arch/trampoline.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "interpose/nvrtc_hooks.h"
#include "interpose/process/core_library.h"

struct function {
    uint64_t address;
    const char *name;
    enum rtc_call call;
};

typedef VEC(struct function) functions;

/* Each of the three has the code of ptxas in it, which imports these. */
bool may_hold_static_compiler(const struct elf *elf)
{
    return elf_import_slot(elf, "sched_get_priority_max") && elf_import_slot(elf, "longjmp") &&
           elf_import_slot(elf, "strtok_r") && elf_import_slot(elf, "log10");
}

/* The plain names of nvJitLink's functions belong to inline functions in its header. */
static functions find_functions(const struct elf *file, const struct elf *loaded)
{
    functions found = {0};
    struct elf_symbols symbols = elf_symtab(file).count ? elf_symtab(file) : elf_dynsym(file);
    for (const Elf64_Sym *s = symbols.items; s < symbols.items + symbols.count; s++) {
        if (ELF64_ST_TYPE(s->st_info) != STT_FUNC || s->st_shndx == SHN_UNDEF)
            continue;
        const char *name = elf_symbol_name(&symbols, s);
        if (!starts_with(name, "nvrtc") && !starts_with(name, "nvPTXCompiler") &&
            !starts_with(name, "__nvJitLink"))
            continue;
        /* The file may have been replaced since it was loaded, or the code wrapped already. */
        const void *stored = elf_at(file, s->st_value, s->st_size);
        const void *running = elf_at(loaded, s->st_value, s->st_size);
        if (s->st_size >= ARCH_JUMP_BYTES && stored && running &&
            memcmp(stored, running, s->st_size) == 0)
            VEC_PUSH(&found, (struct function){s->st_value, name, RTC_CALL_COUNT});
    }
    return found;
}

static int by_address(const void *a, const void *b)
{
    const struct function *left = a, *right = b;
    return (left->address > right->address) - (left->address < right->address);
}

/* A wrapper may call any function of its own compiler. */
static bool has_whole_compiler(const struct rtc_library *compiler, const struct rtc_hook *hooks,
                               enum rtc_call wrapped)
{
    for (enum rtc_call call = 0; call < RTC_CALL_COUNT; call++)
        if (!compiler->original[call] &&
            strncmp(hooks[call].name, hooks[wrapped].name, strlen("nvrtc")) == 0)
            return false;
    return true;
}

static bool wrap(const struct elf *elf, functions *found, const struct rtc_hook *hooks,
                 enum concurrent_calls calls, struct diag *diag)
{
    static VEC(struct rtc_library *) compilers; /* never freed */
    struct rtc_library *compiler = *VEC_PUSH(&compilers, xcalloc(1, sizeof *compiler));
    unsigned char *base = (unsigned char *)elf->bias;
    struct thunks thunks;
    qsort(found->items, found->count, sizeof *found->items, by_address);
    if (!thunks_create(&thunks, found->count + RTC_CALL_COUNT,
                       base + elf_segment(elf, PT_LOAD)->p_vaddr, base + found->items[0].address,
                       diag))
        return false;

    VEC_EACH (function, found) {
        for (enum rtc_call call = 0; call < RTC_CALL_COUNT; call++) {
            if (!rtc_symbol_is(function->name, hooks[call].name))
                continue;
            function->call = call;
            if (!compiler->original[call]) {
                if (!arch_write_trampoline(thunks.next, base + function->address))
                    return diag_fail(diag, "%s begins in an unknown way", function->name);
                compiler->original[call] = (int (*)())thunks.next;
                thunks.next += ARCH_THUNK_BYTES;
            }
        }
    }
    VEC(struct patch_site) sites = {0};
    VEC_EACH (function, found) {
        enum rtc_call call = function->call;
        if (call < RTC_CALL_COUNT && hooks[call].wrapper &&
            has_whole_compiler(compiler, hooks, call))
            VEC_PUSH(&sites, thunks_add(&thunks, base + function->address, hooks[call].wrapper,
                                        EXTRA_INSERTED, compiler))
                ->wanted = true;
    }
    bool wrapped = thunks_seal(&thunks, diag) &&
                   rewrite(sites.items, sites.count, PROT_READ | PROT_EXEC, calls, diag);
    VEC_FREE(&sites);
    return wrapped;
}

void static_compilers_wrap(const struct loaded_object *object, enum concurrent_calls calls)
{
    struct mapped_file mapping;
    if (is_rtc_library(object) || !may_hold_static_compiler(&object->elf) ||
        !file_map(*object->name ? object->name : "/proc/self/exe", &mapping))
        return;
    struct elf file;
    struct diag diag;
    functions found = {0};
    if (elf_open(&file, mapping.data, mapping.size, &diag))
        found = find_functions(&file, &object->elf);
    const struct core *core = found.count ? core_library_load() : NULL;
    if (core && !wrap(&object->elf, &found, core->rtc_hooks, calls, &diag))
        log_message("cannot wrap a run-time compiler: %s", diag.text);
    VEC_FREE(&found);
    file_unmap(&mapping);
}
