/* Interns the sites of accesses, and words a race as a finding that names both sides. */
#include "shim/device/check/race_report.h"

#include "base/text.h"
#include "base/threads/lock.h"
#include "shim/device/check/findings.h"
#include "shim/device/check/tracked_allocations.h"

struct access_site {
    char *title;
    char *symbol; /* NULL unless it is in a kernel */
    struct finding_party party;
};

static const struct access_site *intern(const char *title, const char *symbol,
                                        const struct code_place *place)
{
    static struct mutex lock = MUTEX(LOCK_LEAF);
    static struct names known;
    char *key;
    FILE *out = text_open(&key);
    fprintf(out, "%s %s", title, symbol ?: "");
    for (unsigned i = 0; place && i < place->line_count; i++)
        fprintf(out, " %.*s:%u", SLICE_ARG(place->lines[i].file), place->lines[i].line);
    fclose(out);

    HOLD(&lock);
    struct access_site *site = names_get(&known, slice_of(key));
    if (site) {
        free(key);
        return site;
    }
    site = xcalloc(1, sizeof *site);
    site->title = xstrdup(title);
    site->symbol = symbol ? xstrdup(symbol) : NULL;
    if (place)
        site->party = party_at(place, NULL);
    names_set(&known, slice_of(key), site);
    return site;
}

const struct access_site *site_in_kernel(const char *symbol, const struct code_place *place)
{
    return intern("a kernel", symbol, place);
}

const struct access_site *site_of_work(const char *title)
{
    return intern(title, NULL, NULL);
}

static const struct access_site *site_of(struct racing_access access)
{
    return access.site ?: access.activity->site;
}

static const char *name_of_use(enum access_use use)
{
    switch (use) {
    case USE_REDUCE:
    case USE_EXCHANGE: return "atomic";
    case USE_AWAIT: return "wait";
    case USE_ALLOCATE: return "allocation";
    case USE_FREE: return "free";
    default: return use_writes(use) ? "write" : "read";
    }
}

static struct finding_party party_of(struct racing_access access)
{
    struct finding_party party = {.action = name_of_use(access.use)};
    VEC_EACH (line, &site_of(access)->party.lines)
        VEC_PUSH(&party.lines, (struct line_of_code){xstrdup(line->file), line->line});
    return party;
}

/* Completes and adds a finding whose kind and first party are filled in. */
static void report(struct finding finding, const char *who, enum access_use use, uintptr_t address,
                   struct racing_access earlier)
{
    const struct access_site *site = site_of(earlier);
    finding.allocation = tracked_nearest(address);
    SCOPED_TEXT location = allocation_locate(&finding.allocation, address);
    SCOPED_TEXT conflict =
        earlier.use == USE_ALLOCATE || earlier.use == USE_FREE
            ? xstrdup(site->title)
            : text_format("%s %s by %s", *name_of_use(earlier.use) == 'a' ? "an" : "a",
                          name_of_use(earlier.use), site->title);
    finding.message =
        text_format("%s by %s, %s, with nothing to order it after %s",
                    use == USE_FREE ? "release" : name_of_use(use), who, location, conflict);
    finding.other = party_of(earlier);
    finding.other_symbol = site->symbol;
    finding.other_backtrace = earlier.activity->origin;
    findings_add(finding);
}

void report_stream_race(const struct stream_race *race)
{
    const struct access_site *site = site_of(race->later);
    struct finding finding = {
        .kind = FINDING_STREAM_RACE,
        .symbol = site->symbol ? xstrdup(site->symbol) : NULL,
        .party = party_of(race->later),
        .backtrace = race->later.activity->origin,
    };
    report(finding, site->title, race->later.use, race->address, race->earlier);
}

void report_host_race(const char *who, bool writes, uintptr_t address, struct backtrace *backtrace,
                      struct racing_access conflict)
{
    report((struct finding){.kind = FINDING_HOST_RACE, .backtrace = backtrace}, who,
           writes ? USE_WRITE : USE_READ, address, conflict);
}
