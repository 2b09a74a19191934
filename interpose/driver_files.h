/* The files by which programs tell that a machine has NVIDIA's driver: the device nodes, and the
 * driver's directories in /proc and /sys. They exist only for the hooks in file_hooks.c, and only
 * while CUDA is patched. A real file of the same name always wins. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <sys/types.h>

struct driver_file {
    int row; /* in the table of driver_files.c */
    int gpu; /* 0 unless there is one such file for each GPU */
};

/* Finds the file that a path names, relative to a descriptor as for openat(). It makes no system
 * call unless the path ends in the name of one of the files. It keeps errno. */
bool driver_file_find(int directory, const char *path, struct driver_file *file);

/* A real file of the same type, owner and permissions, to ask the kernel about. */
const char *driver_file_model(struct driver_file file);
ino_t driver_file_inode(struct driver_file file);
/* 0 unless it is a device node. */
dev_t driver_file_device(struct driver_file file);

/* As open(). A device node behaves as /dev/null does. */
int driver_file_open(struct driver_file file, int flags);

/* Finds the directory that a descriptor is open on, if that holds any of the files. */
bool driver_directory_of(int descriptor, struct driver_file *directory);
/* The same for the path of a real directory. */
bool driver_directory_find(const char *path, struct driver_file *directory);
/* Gives the next of those files. `position` starts at 0. */
bool driver_directory_next(struct driver_file directory, int *position, struct dirent *entry);
/* Makes a descriptor that has been rewound stand for its directory again. */
void driver_directory_mark(int descriptor, struct driver_file directory);
