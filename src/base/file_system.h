/*
 * A call to a network or FUSE file system waits for as long as its server is gone, and no signal
 * ends that. So a thread that can be spared asks first. For any thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Whether the device's file system has lately answered. `fd` is of a file on it; or, with a path
 * to one, is as file_find()'s root. If not, errno is ETIMEDOUT, and only the first caller has
 * waited.
 */
bool file_system_answers(uint64_t device, int fd, const char *path);

#define FILE_SILENT "is on a file system that does not answer"
