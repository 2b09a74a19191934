/* The disk cache's files. An entry is named by its key, and holds a checksum and then the
 * code. It is written under another name and renamed, so parallel jobs see all of it or none. */
#include "engine/jit/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"
#include "base/text.h"

enum { DEFAULT_BYTES = 256 << 20, NAME_SIZE = 64, TRIMS_PER_FILL = 64 };

const struct jit_cache *cache_of_user(void)
{
    static struct jit_cache cache = {.most_bytes = DEFAULT_BYTES};
    const char *root = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (!cache.directory && root && *root == '/')
        cache.directory = text_format("%s/accel-run/kernels", root);
    else if (!cache.directory && home && *home == '/')
        cache.directory = text_format("%s/.cache/accel-run/kernels", home);
    return &cache;
}

struct cache_key cache_key_of(const void *description, size_t size)
{
    XXH128_hash_t hash = XXH3_128bits(description, size);
    return (struct cache_key){hash.low64, hash.high64};
}

/* Refuses a directory that another user can write to, because cached code gets executed. */
static int open_directory(const struct jit_cache *cache)
{
    int directory =
        cache->directory ? open(cache->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    struct stat status;
    if (directory < 0 || (fstat(directory, &status) == 0 && status.st_uid == geteuid() &&
                          !(status.st_mode & (S_IWGRP | S_IWOTH))))
        return directory;
    close(directory);
    return -1;
}

bool cache_claim_directory(const char *path)
{
    make_directories(path, S_IRWXU);
    SCOPED_FD directory = open_directory(&(struct jit_cache){.directory = path});
    return directory >= 0;
}

static void name_entry(char name[static NAME_SIZE], struct cache_key key)
{
    snprintf(name, NAME_SIZE, "%016" PRIx64 "%016" PRIx64, key.high, key.low);
}

/* The checksum is seeded with the key, so that an entry under the wrong name counts as damaged. */
static uint64_t checksum(struct cache_key key, const struct object_code *object)
{
    return XXH3_64bits_withSeed(object->bytes, object->size, key.low);
}

bool cache_read(const struct jit_cache *cache, struct cache_key key, struct object_code *object)
{
    char name[NAME_SIZE];
    name_entry(name, key);
    SCOPED_FD directory = open_directory(cache);
    SCOPED_FD file = directory < 0
                         ? -1
                         : openat(directory, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    uint64_t expected;
    if (file < 0 || fstat(file, &status) != 0 || status.st_size <= (off_t)sizeof expected ||
        status.st_size > DEFAULT_BYTES || read(file, &expected, sizeof expected) != sizeof expected)
        return false;

    object->size = (size_t)status.st_size - sizeof expected;
    object->bytes = xcalloc(object->size, 1);
    if (read(file, object->bytes, object->size) == (ssize_t)object->size &&
        checksum(key, object) == expected) {
        futimens(file, NULL); /* marks the entry as recently used */
        return true;
    }
    free(object->bytes);
    *object = (struct object_code){0};
    return false;
}

struct cache_entry {
    char name[NAME_SIZE];
    struct timespec used;
    uint64_t bytes;
};

static int newest_first(const void *a, const void *b)
{
    const struct timespec *x = &((const struct cache_entry *)a)->used,
                          *y = &((const struct cache_entry *)b)->used;
    return x->tv_sec != y->tv_sec ? (x->tv_sec < y->tv_sec) - (x->tv_sec > y->tv_sec)
                                  : (x->tv_nsec < y->tv_nsec) - (x->tv_nsec > y->tv_nsec);
}

/* Removes the oldest files until the rest fit. That includes the drafts of writers that were
 * killed. */
static void trim(const struct jit_cache *cache, int directory)
{
    DIR *listing = opendir(cache->directory);
    VEC(struct cache_entry) entries = {0};
    for (const struct dirent *item; listing && (item = readdir(listing));) {
        struct stat status;
        if (strlen(item->d_name) < NAME_SIZE &&
            fstatat(directory, item->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode)) {
            struct cache_entry *entry = VEC_PUSH(
                &entries, (struct cache_entry){"", status.st_mtim, (uint64_t)status.st_size});
            memcpy(entry->name, item->d_name, strlen(item->d_name));
        }
    }
    if (listing)
        closedir(listing);
    if (entries.count)
        qsort(entries.items, entries.count, sizeof *entries.items, newest_first);
    uint64_t total = 0;
    VEC_EACH (entry, &entries)
        if ((total += entry->bytes) > cache->most_bytes)
            unlinkat(directory, entry->name, 0);
    VEC_FREE(&entries);
}

void cache_write(const struct jit_cache *cache, struct cache_key key,
                 const struct object_code *object)
{
    if (cache->directory)
        make_directories(cache->directory, S_IRWXU);
    SCOPED_FD directory = open_directory(cache);
    if (directory < 0)
        return;
    char name[NAME_SIZE];
    name_entry(name, key);
    SCOPED_TEXT draft = text_format("%s/%s.XXXXXX", cache->directory, name);
    SCOPED_FD file = mkostemp(draft, O_CLOEXEC);
    uint64_t sum = checksum(key, object);
    if (file >= 0 &&
        !(write_all(file, &sum, sizeof sum) && write_all(file, object->bytes, object->size) &&
          renameat(AT_FDCWD, draft, directory, name) == 0))
        unlink(draft);

    /* Listing thousands of entries costs more than compiling, so only some writes trim the
     * cache. */
    static uint64_t bytes_until_trim;
    if (object->size >= bytes_until_trim) {
        trim(cache, directory);
        bytes_until_trim = cache->most_bytes / TRIMS_PER_FILL;
    } else {
        bytes_until_trim -= object->size;
    }
}
